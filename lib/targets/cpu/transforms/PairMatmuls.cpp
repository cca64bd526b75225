// Siblings are matmuls with the same LHS, such as the Q, K and V projections. Each keeps its own
// weight, epilogue and result, so running them as one job copies nothing, and also works for
// weights that change between runs. Requires planned memory.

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

/// No host step, such as an allocation, may separate siblings, and they cannot report failures.
bool canBeSibling(kernel::CallOp call) {
  return call && kernel::hasContraction(call) && !call.getInto() &&
         kernel::arenaOffsetOf(call->getResult(0)) && kernel::checksOf(call).empty() &&
         kernel::volumeOf(call.getDomain()) != 0;
}

/// Inputs that other kernels produce. Kernels with equal sets are independent: neither reads the
/// other's result, or memory which that result reuses.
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

/// The domain's dynamic extents. Kernels with equal lists are either both empty or both non-empty.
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
