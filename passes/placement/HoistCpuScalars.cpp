// Which operands may stay on the CPU is a property of each op, so no device is named here.

#include "passes/placement/Passes.h"
#include "passes/placement/Placement.h"

namespace atenc {
#define GEN_PASS_DEF_HOISTCPUSCALARS
#include "passes/placement/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

void hoistOperands(Operation *op, Mover &mover) {
  Arguments arguments(op);
  SmallVector<size_t> strays = operandsLeftOnHost(arguments);
  if (strays.empty())
    return;
  std::string device = canonicalDevice(infer(arguments).device);
  for (size_t position : strays)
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
