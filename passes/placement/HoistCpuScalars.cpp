// Which operands may stay on the CPU is a property of each op, so no device is named here.

#include "passes/Passes.h"
#include "passes/placement/Placement.h"

namespace atenc {
#define GEN_PASS_DEF_HOISTCPUSCALARS
#include "passes/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

void hoistOperands(Operation *op, Mover &mover) {
  Arguments arguments(op);
  SmallVector<size_t> onHost;
  for (auto [position, operand] : llvm::enumerate(arguments.operands())) {
    Placement placement = arguments.parameterOf(position).placement;
    if (operand && operand.device() == hostDevice &&
        (placement == Placement::HostScalar || placement == Placement::Host))
      onHost.push_back(position);
  }
  if (onHost.empty())
    return;
  std::string device = canonicalDevice(infer(arguments).device);
  if (device.empty() || device == hostDevice)
    return;
  for (size_t position : onHost)
    op->setOperand(position, mover.move(op->getOperand(position), device, op));
}

struct HoistCpuScalarsPass : impl::HoistCpuScalarsBase<HoistCpuScalarsPass> {
  void runOnOperation() override {
    Mover mover(getOperation());
    if (failed(forEachOp(getOperation(), [&](Operation *op) { hoistOperands(op, mover); })))
      return signalPassFailure();
    mover.eraseUnusedConstants();
  }
};

} // namespace
} // namespace atenc::aten
