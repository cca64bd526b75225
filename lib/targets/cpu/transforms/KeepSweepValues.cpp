// Avoids recomputing a costly value in the last sweep. An earlier sweep stores the value in the
// result buffer, which the last sweep overwrites anyway.

#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/transforms/Dependence.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_KEEPSWEEPVALUES
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;

namespace atenc::cpu {
namespace {

/// Maps each value of `later` to the value of `earlier` that is computed identically, if any.
IRMapping matchValues(kernel::SweepOp later, kernel::SweepOp earlier) {
  IRMapping twins;
  for (Operation &op : *later.getBody()) {
    auto isTwin = [&](Operation &other) {
      return other.getName() == op.getName() &&
             other.getAttrDictionary() == op.getAttrDictionary() &&
             llvm::equal(other.getResultTypes(), op.getResultTypes()) &&
             llvm::equal(op.getOperands(), other.getOperands(), [&](Value own, Value theirs) {
               return twins.lookupOrDefault(own) == theirs;
             });
    };
    if (auto twin = llvm::find_if(*earlier.getBody(), isTwin); twin != earlier.getBody()->end())
      twins.map(op.getResults(), twin->getResults());
  }
  return twins;
}

/// Stores and reloads the last costly value that both sweeps compute. Returns whether one exists.
bool keepSharedValue(kernel::SweepOp later, kernel::SweepOp earlier, kernel::StoreOp store) {
  IRMapping twins = matchValues(later, earlier);
  DenseSet<Value> costly;
  Value kept;
  for (Operation &op : *later.getBody()) {
    if (op.getNumResults() != 1 || !twins.contains(op.getResult(0)))
      continue;
    bool holdsCostlyOp = isCostly(&op) || llvm::any_of(op.getOperands(), [&](Value operand) {
                           return costly.contains(operand);
                         });
    if (!holdsCostlyOp)
      continue;
    costly.insert(op.getResult(0));
    if (op.getResult(0).getType() == store.getValue().getType())
      kept = op.getResult(0);
  }
  if (!kept)
    return false;

  Operation *position = store.getIndex().getDefiningOp();
  ImplicitLocOpBuilder builder(store.getLoc(), earlier.getBody()->getTerminator());
  kernel::StoreOp::create(builder, twins.lookup(kept), store.getBuffer(),
                          builder.clone(*position)->getResult(0), nullptr);
  builder.setInsertionPointAfterValue(kept);
  kept.replaceAllUsesWith(kernel::LoadOp::create(builder, store.getBuffer(),
                                                 builder.clone(*position)->getResult(0), nullptr));
  return true;
}

void keepValuesBetweenSweeps(kernel::CallOp call) {
  auto sweeps = llvm::to_vector(call.getOps<kernel::SweepOp>());
  if (call.getInto() || sweeps.size() < 2)
    return;
  kernel::SweepOp last = sweeps.pop_back_val();
  for (auto store : llvm::to_vector(last.getOps<kernel::StoreOp>())) {
    if (llvm::any_of(llvm::reverse(sweeps), [&](kernel::SweepOp earlier) {
          return earlier.getLoops() == last.getLoops() && keepSharedValue(last, earlier, store);
        })) {
      IRRewriter rewriter(call.getContext());
      (void)runRegionDCE(rewriter, call.getRegion());
    }
  }
}

struct KeepSweepValuesPass : aten::ThrowingPass<impl::KeepSweepValuesBase<KeepSweepValuesPass>> {
  void runOrThrow() override {
    llvm::for_each(kernel::kernelsOn(getOperation(), aten::hostDevice), keepValuesBetweenSweeps);
  }
};

} // namespace
} // namespace atenc::cpu
