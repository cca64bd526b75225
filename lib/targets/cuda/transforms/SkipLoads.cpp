#include "lib/targets/cuda/Passes.h"

namespace atenc::cuda {
#define GEN_PASS_DEF_SKIPLOADS
#include "lib/targets/cuda/Passes.h.inc"
} // namespace atenc::cuda

using namespace mlir;

namespace atenc::cuda {
namespace {

/// The operand of a `select` that is all that `value` goes into, through arithmetic; or null.
OpOperand *soleAlternative(Value value) {
  while (value.hasOneUse()) {
    OpOperand &use = *value.use_begin();
    Operation *user = use.getOwner();
    if (isa<arith::SelectOp>(user) && use.getOperandNumber() > 0)
      return &use;
    if (!isa<arith::ArithDialect, math::MathDialect>(user->getDialect()))
      break;
    value = user->getResult(0);
  }
  return nullptr;
}

bool isComputedFrom(Value value, Value source) {
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *producer = sources[next].getDefiningOp())
      sources.insert_range(producer->getOperands());
  return sources.contains(source);
}

void skipDiscardedLoads(kernel::CallOp call) {
  call.walk([](kernel::LoadOp load) {
    OpOperand *alternative = soleAlternative(load);
    if (!alternative)
      return;
    auto select = cast<arith::SelectOp>(alternative->getOwner());
    Value needed = select.getCondition();
    if (!isComputedFrom(load.getIndex(), needed))
      return;
    ImplicitLocOpBuilder builder(load.getLoc(), load);
    if (alternative == &select.getFalseValueMutable())
      needed = arith::XOrIOp::create(builder, needed, arith::ConstantIntOp::create(builder, 1, 1));
    if (Value inRange = load.getPredicate())
      needed = arith::AndIOp::create(builder, inRange, needed);
    load.getPredicateMutable().assign(needed);
  });
}

struct SkipLoadsPass : aten::ThrowingPass<impl::SkipLoadsBase<SkipLoadsPass>> {
  void runOrThrow() override {
    llvm::for_each(kernel::kernelsOn(getOperation(), deviceName), skipDiscardedLoads);
  }
};

} // namespace
} // namespace atenc::cuda
