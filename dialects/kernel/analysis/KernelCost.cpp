#include "dialects/kernel/analysis/KernelCost.h"

using namespace mlir;

namespace atenc::kernel {

/// How often an op of a kernel's body accesses each of its buffers.
static SymInt stepsOf(Operation *op, CallOp call) {
  if (auto nested = dyn_cast<CallOp>(op))
    return volumeOf(nested.getDomain());
  SymInt steps = volumeOf(call.getDomain());
  if (auto contract = dyn_cast<ContractOp>(op))
    return steps * volumeOf(contract.getLoops());
  if (auto sweep = op->getParentOfType<SweepOp>())
    return steps * volumeOf(sweep.getLoops());
  return steps;
}

SymInt flopsOf(CallOp call) {
  SymInt flops = 0;
  for (auto contract : call.getOps<ContractOp>())
    flops += 2 * stepsOf(contract, call);
  return flops;
}

SymInt trafficOf(CallOp call) {
  SymInt bytes = 0;
  for (BlockArgument buffer : call.getBody()->getArguments()) {
    auto type = cast<BufferType>(buffer.getType());
    SymInt accesses = 0;
    for (Operation *user : buffer.getUsers())
      accesses += stepsOf(user, call);
    int64_t width = llvm::divideCeil(type.getElementType().getIntOrFloatBitWidth(), 8);
    bytes += min(accesses, type.getExtent()) * width;
  }
  return bytes;
}

} // namespace atenc::kernel
