#include "lib/targets/cpu/CpuTarget.h"

#include "lib/codegen/Checkpoint.h"
#include "lib/targets/cpu/emit/InterleavedTiles.h"
#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/llvm/Backend.h"
#include "lib/targets/cpu/transforms/MatmulShape.h"
#include "lib/targets/cpu/transforms/Schedule.h"
#include "runtime/base/Error.h"
#include "runtime/devices/cpu/Features.h"

using namespace mlir;

namespace atenc::cpu {
namespace {

/// It depends on the machine, so `atenc-opt` has it only as a part of the pipeline.
struct InterleaveRowsPass : PassWrapper<InterleaveRowsPass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(InterleaveRowsPass)

  explicit InterleaveRowsPass(Processor processor) : processor(std::move(processor)) {}

  StringRef getArgument() const override { return "cpu-interleave-rows"; }
  void runOnOperation() override { interleaveRows(getOperation(), processor); }

  Processor processor;
};

class CpuTarget : public compiler::Target {
public:
  explicit CpuTarget(Processor processor) : processor_(std::move(processor)) {}

  std::string device() const override { return aten::hostDevice.str(); }

  void addKernelPasses(OpPassManager &passes) const override {
    passes.addNestedPass<func::FuncOp>(std::make_unique<InterleaveRowsPass>(processor_));
  }

  void schedule(func::FuncOp function, compiler::Weights &weights) const override {
    packWeights(function, weights, processor_);
    for (kernel::CallOp call : kernel::kernelsOn(function, device())) {
      if (isMatmul(call) || call->hasAttr(tileRowsAttr))
        continue;
      keepValuesBetweenSweeps(call);
      chooseVectorLoops(call, processor_);
    }
  }

  compiler::CompiledKernels compile(ArrayRef<kernel::CallOp> kernels) const override {
    compiler::CompiledKernels compiled;
    std::vector<KernelModule> lowered = lower(kernels);
    std::vector<ModuleOp> modules;
    for (KernelModule &kernel : lowered) {
      for (runtime::Phase &phase : kernel.launch().phases)
        phase.entry += compiled.code.entries.size();
      llvm::append_range(compiled.code.entries, kernel.entries());
      compiled.launches.push_back(kernel.launch());
      modules.push_back(kernel.module());
    }
    compiled.code.image = compileToImage(modules, processor_);
    compiled.code.features = processor_.features;
    return compiled;
  }

  std::string emit(std::string_view stage, ArrayRef<kernel::CallOp> kernels) const override {
    if (stage != "llvm" && stage != "asm")
      fail(StatusCode::InvalidArgument, "the cpu target has no stage '", stage, "'");
    std::string text;
    for (KernelModule &kernel : lower(kernels))
      text +=
          (stage == "llvm" ? compileToLlvmText : compileToAssembly)(kernel.module(), processor_);
    return text;
  }

private:
  std::vector<KernelModule> lower(ArrayRef<kernel::CallOp> kernels) const {
    std::vector<KernelModule> lowered;
    for (kernel::CallOp call : kernels) {
      compiler::checkpoint();
      loadBackendDialects(*call.getContext());
      KernelModule &kernel =
          lowered.emplace_back(call, processor_, concat("kernel", lowered.size()));
      if (isMatmul(call))
        emitMatmul(kernel);
      else if (call->hasAttr(tileRowsAttr))
        InterleavedTiles(call).addPhase(kernel);
      else
        emitLoops(kernel);
    }
    return lowered;
  }

  Processor processor_;
};

Processor processorFor(std::string_view cpu) {
  return cpu.empty() ? Processor::host() : Processor::named(cpu);
}

} // namespace

std::unique_ptr<compiler::Target> createTarget(std::string_view cpu) {
  return std::make_unique<CpuTarget>(processorFor(cpu));
}

std::unique_ptr<compiler::Target> createRunnableTarget(std::string_view cpu) {
  Processor processor = processorFor(cpu);
  bool runsHere = llvm::none_of(processor.features, runtime::cpu::hostLacks);
  return std::make_unique<CpuTarget>(runsHere ? processor : Processor::named("native"));
}

} // namespace atenc::cpu
