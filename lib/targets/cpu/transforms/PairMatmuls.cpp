// Siblings are matmuls of the same rows, such as an attention's projections. They keep their own
// weights, epilogues and results, so running them as one job copies nothing, and also serves
// weights that change from run to run. Memory must be planned.

#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/cpu/Passes.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_PAIRMATMULS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;

namespace atenc::cpu {
namespace {

/// The plan must have no step between two siblings, and none can report a failure.
bool canBeSibling(kernel::CallOp call) {
  return call && kernel::hasContraction(call) && !call.getInto() &&
         kernel::arenaOffsetOf(call->getResult(0)) && kernel::checksOf(call).empty() &&
         kernel::volumeOf(call.getDomain()) != 0;
}

/// If two kernels have the same, neither reads the other's result or the memory that it reuses.
DenseSet<Value> computedInputsOf(kernel::CallOp call) {
  DenseSet<Value> computed;
  for (Value input : call.getInputs()) {
    Operation *owner = input.getParentBlock()->getParentOp();
    bool isArgument = isa<BlockArgument>(input) && isa<func::FuncOp>(owner);
    if (!isArgument && !input.getDefiningOp<aten::WeightOp>())
      computed.insert(input);
  }
  return computed;
}

/// If two kernels have the same, neither is empty without the other.
Shape varyingExtentsOf(kernel::CallOp call) {
  Shape extents = kernel::extentsOf(call.getDomain());
  llvm::erase_if(extents, std::mem_fn(&SymInt::isConstant));
  return extents;
}

bool isSiblingOfNext(kernel::CallOp call) {
  Operation *following = call->getNextNode();
  while (isa<aten::WeightOp>(following))
    following = following->getNextNode();
  auto next = dyn_cast<kernel::CallOp>(following);
  return canBeSibling(call) && canBeSibling(next) &&
         computedInputsOf(call) == computedInputsOf(next) &&
         varyingExtentsOf(call) == varyingExtentsOf(next);
}

struct PairMatmulsPass : aten::ThrowingPass<impl::PairMatmulsBase<PairMatmulsPass>> {
  void runOrThrow() override {
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice))
      if (isSiblingOfNext(call))
        call->setAttr(kernel::runsWithNextAttr, UnitAttr::get(&getContext()));
  }
};

} // namespace
} // namespace atenc::cpu
