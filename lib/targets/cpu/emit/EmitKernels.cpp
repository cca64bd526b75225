#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/emit/InterleavedTiles.h"
#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/emit/Routines.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_EMITKERNELS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;

namespace atenc::cpu {
namespace {

void addPhases(KernelModule &kernel) {
  if (kernel::hasContraction(kernel.call()))
    emitMatmul(kernel);
  else if (kernel::decisionOn<RowTilesAttr>(kernel.call()))
    InterleavedTiles(kernel.call()).addPhase(kernel);
  else if (kernel.call().getOrdered())
    emitScatter(kernel);
  else
    emitLoops(kernel);
}

struct EmitKernelsPass : aten::ThrowingPass<impl::EmitKernelsBase<EmitKernelsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    auto emitCall = [&](kernel::CallOp call, const std::string &name) {
      auto builder =
          OpBuilder::atBlockEnd(codegen::codeModuleOf(getOperation(), aten::hostDevice).getBody());
      KernelModule kernel(call, processor, ModuleOp::create(builder, builder.getUnknownLoc()),
                          name);
      addPhases(kernel);
      return std::move(kernel.launch());
    };
    auto emitRoutine = [](kernel::LibraryCallOp call, const std::string &) {
      return launchOfRoutine(call);
    };
    codegen::lowerToLaunches(getOperation(), aten::hostDevice,
                             {.call = emitCall, .routine = emitRoutine, .sharesOffsets = true});
  }
};

} // namespace
} // namespace atenc::cpu
