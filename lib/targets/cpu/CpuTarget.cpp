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

  explicit InterleaveRowsPass(Machine machine) : machine(std::move(machine)) {}

  StringRef getArgument() const override { return "cpu-interleave-rows"; }
  void runOnOperation() override { interleaveRows(getOperation(), machine); }

  Machine machine;
};

class CpuTarget : public compiler::Target {
public:
  explicit CpuTarget(Machine machine) : machine_(std::move(machine)) {}

  std::string device() const override { return aten::hostDevice.str(); }

  void addKernelPasses(OpPassManager &passes) const override {
    passes.addNestedPass<func::FuncOp>(std::make_unique<InterleaveRowsPass>(machine_));
  }

  void schedule(func::FuncOp function, compiler::Weights &weights) const override {
    packWeights(function, weights, machine_);
    for (kernel::CallOp call : kernel::kernelsOn(function, device())) {
      if (isMatmul(call) || call->hasAttr(tileRowsAttr))
        continue;
      keepValuesBetweenSweeps(call);
      chooseVectorLoops(call, machine_);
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
    compiled.code.image = compileToImage(modules, machine_);
    compiled.code.features = machine_.features;
    return compiled;
  }

  std::string emit(std::string_view stage, ArrayRef<kernel::CallOp> kernels) const override {
    if (stage != "llvm" && stage != "asm")
      fail(StatusCode::InvalidArgument, "the cpu target has no stage '", stage, "'");
    std::string text;
    for (KernelModule &kernel : lower(kernels))
      text += (stage == "llvm" ? compileToLlvmText : compileToAssembly)(kernel.module(), machine_);
    return text;
  }

private:
  std::vector<KernelModule> lower(ArrayRef<kernel::CallOp> kernels) const {
    std::vector<KernelModule> lowered;
    for (kernel::CallOp call : kernels) {
      compiler::checkpoint();
      loadBackendDialects(*call.getContext());
      KernelModule &kernel = lowered.emplace_back(call, machine_, concat("kernel", lowered.size()));
      if (isMatmul(call))
        emitMatmul(kernel);
      else if (call->hasAttr(tileRowsAttr))
        InterleavedTiles(call).addPhase(kernel);
      else
        emitLoops(kernel);
    }
    return lowered;
  }

  Machine machine_;
};

Machine machineFor(std::string_view cpu) {
  return cpu.empty() ? Machine::host() : Machine::named(cpu);
}

} // namespace

std::unique_ptr<compiler::Target> createTarget(std::string_view cpu) {
  return std::make_unique<CpuTarget>(machineFor(cpu));
}

std::unique_ptr<compiler::Target> createRunnableTarget(std::string_view cpu) {
  Machine machine = machineFor(cpu);
  bool runsHere = llvm::none_of(machine.features, runtime::cpu::hostLacks);
  return std::make_unique<CpuTarget>(runsHere ? machine : Machine::named("native"));
}

} // namespace atenc::cpu
