#include "passes/placement/Passes.h"
#include "passes/placement/Placement.h"

namespace atenc {
#define GEN_PASS_DEF_CHECKDEVICES
#include "passes/placement/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

void expectOneDevice(Operation *op) {
  Arguments arguments(op);
  SmallVector<size_t> strays = operandsLeftOnHost(arguments);
  if (strays.empty())
    return;
  auto leader = llvm::find_if(arguments.operands(), [](const Expr &operand) {
    return operand && !operand.isNumber() && operand.device() != hostDevice;
  });
  const Expr &stray = arguments.operands()[strays.front()];
  if (leader == arguments.operands().end())
    refuse(stray, " must be on the same device as the result, but it is on cpu");
  refuse(stray, " must be on the same device as ", *leader, ", which is on ",
         leader->device().str(), ", but it is on cpu");
}

struct CheckDevicesPass : impl::CheckDevicesBase<CheckDevicesPass> {
  void runOnOperation() override {
    if (failed(forEachOp(getOperation(), expectOneDevice)))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace atenc::aten
