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

struct ChooseSchedulesPass : aten::ThrowingPass<impl::ChooseSchedulesBase<ChooseSchedulesPass>> {
  void runOrThrow() override {
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), deviceName))
      kernel::decide(call, ScheduleAttr::get(&getContext(), scheduleFor(call)));
  }
};

} // namespace
} // namespace atenc::cuda
