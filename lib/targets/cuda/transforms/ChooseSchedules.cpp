#include "dialects/aten/Expr.h"
#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/cuda/Passes.h"

namespace atenc::cuda {
#define GEN_PASS_DEF_CHOOSESCHEDULES
#include "lib/targets/cuda/Passes.h.inc"
} // namespace atenc::cuda

namespace atenc::cuda {
namespace {

Schedule scheduleFor(kernel::CallOp call) {
  if (call.getOrdered())
    return Schedule::Scatter;
  if (kernel::hasContraction(call))
    return Schedule::Matmul;
  return call.getOps<kernel::SweepOp>().empty() ? Schedule::Pointwise : Schedule::Sweeps;
}

void expectPlainBytes(kernel::ContractOp contract) {
  kernel::EncodingAttr encoding = contract.getEncodingAttr();
  if (encoding && (!encoding.getSignedLhs() || contract.getScales() || contract.getZeroPoints()))
    aten::unsupported("a product with codes on the GPU, other than of i8 by codes that have no "
                      "scales and no zero points");
}

struct ChooseSchedulesPass : aten::ThrowingPass<impl::ChooseSchedulesBase<ChooseSchedulesPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), deviceName)) {
      kernel::decide(call, ScheduleAttr::get(&getContext(), scheduleFor(call)));
      for (auto contract : call.getOps<kernel::ContractOp>()) {
        if (mlir::failed(aten::reportErrors(call, [&] { expectPlainBytes(contract); })))
          return signalPassFailure();
        chooseMultiplier(call, contract.getLhs().getType().getElementType(), Multiplier::Scalar);
      }
    }
    // Attention multiplies its weights where a product left them, which only tensor cores can do.
    getOperation().walk([&](kernel::LibraryCallOp call) {
      aten::Expr query(call.getResult(0));
      if (mlir::isa<kernel::AttentionAttr>(call.getRoutine()) && query.device() == deviceName)
        chooseMultiplier(call, kernel::elementTypeOf(query.dtype(), &getContext()),
                         Multiplier::SplitTf32);
    });
  }

  void chooseMultiplier(mlir::Operation *op, mlir::Type element, Multiplier forExactF32) {
    Multiplier chosen = Multiplier::Scalar;
    if (element.isF32())
      chosen = allowsTf32 ? Multiplier::Tf32 : forExactF32;
    else if (element.isF16() || element.isBF16())
      chosen = element.isF16() ? Multiplier::F16 : Multiplier::BF16;
    else if (element.isInteger(8))
      chosen = Multiplier::I8;
    kernel::decide(op, MultiplierAttr::get(&getContext(), chosen));
  }
};

} // namespace
} // namespace atenc::cuda
