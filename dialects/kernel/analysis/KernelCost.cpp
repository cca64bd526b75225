#include "dialects/kernel/analysis/KernelCost.h"

using namespace mlir;

namespace atenc::compiler {

/// How often an op of a kernel's body accesses each of its buffers.
static SymInt stepsOf(Operation *op, kernel::CallOp call) {
  if (auto nested = dyn_cast<kernel::CallOp>(op))
    return kernel::volumeOf(nested.getDomain());
  SymInt steps = kernel::volumeOf(call.getDomain());
  if (auto contract = dyn_cast<kernel::ContractOp>(op))
    return steps * kernel::volumeOf(contract.getLoops());
  if (auto sweep = op->getParentOfType<kernel::SweepOp>())
    return steps * kernel::volumeOf(sweep.getLoops());
  return steps;
}

SymInt flopsOf(kernel::CallOp call) {
  SymInt flops = 0;
  for (auto contract : call.getOps<kernel::ContractOp>())
    flops += 2 * stepsOf(contract, call);
  return flops;
}

SymInt trafficOf(kernel::CallOp call) {
  SymInt bytes = 0;
  for (BlockArgument buffer : call.getBody()->getArguments()) {
    auto type = cast<kernel::BufferType>(buffer.getType());
    SymInt accesses = 0;
    for (Operation *user : buffer.getUsers())
      accesses += stepsOf(user, call);
    int64_t width = llvm::divideCeil(type.getElementType().getIntOrFloatBitWidth(), 8);
    bytes += min(accesses, type.getExtent()) * width;
  }
  return bytes;
}

} // namespace atenc::compiler
