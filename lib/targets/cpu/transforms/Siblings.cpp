// Siblings keep their own weights, epilogues and results, so merging them copies nothing, and also
// serves weights that change from run to run.

#include "lib/targets/cpu/transforms/Siblings.h"

#include "dialects/kernel/analysis/Buffers.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"

using namespace mlir;

namespace atenc::cpu {

/// The plan must have no step between two siblings, and none can report a failure.
static bool canBeSibling(kernel::CallOp call) {
  return call && isMatmul(call) && !call.getInto() && arenaOffsetOf(call->getResult(0)) &&
         kernel::checksOf(call).empty() && kernel::volumeOf(call.getDomain()) != 0;
}

/// If two kernels have the same, neither reads the other's result or the memory that it reuses.
static DenseSet<Value> computedInputsOf(kernel::CallOp call) {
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
static Shape varyingExtentsOf(kernel::CallOp call) {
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

} // namespace atenc::cpu
