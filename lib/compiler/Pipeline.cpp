#include "lib/compiler/Pipeline.h"

#include "lib/compiler/Tooling.h"
#include "lib/targets/cpu/CpuTarget.h"
#include "lib/targets/cuda/CudaTarget.h"
#include "lib/targets/hpu/HpuTarget.h"
#include "passes/Passes.h"
#include "passes/sharding/Passes.h"
#include "runtime/base/Error.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace atenc::compiler {

std::unique_ptr<Target> createTarget(const CompileOptions &options) {
  const std::string &name = options.target;
  if (name == "hpu-sim")
    return hpu::createTarget(options.machine);
  if (!options.machine.empty())
    fail(StatusCode::InvalidArgument, "expects the target hpu-sim for a machine file, but it is ",
         name);
  if (name == "cpu")
    return cpu::createTarget(options.cpu);
  if (name == "cuda" || name == "cuda-emu")
    return cuda::createTarget();
  fail(StatusCode::InvalidArgument, "unknown target '", name,
       "'; there are: cpu, cuda, cuda-emu, hpu-sim");
}

std::vector<std::string> optionalPasses() {
  return {"aten-hoist-cpu-scalars", "hpu-overlap", "hpu-place-in-sram"};
}

void addGraphPasses(OpPassManager &passes, const Target &target, std::optional<int64_t> rank) {
  passes.addNestedPass<func::FuncOp>(createFunctionalize());
  passes.addNestedPass<func::FuncOp>(createRetarget({.device = target.device()}));
  if (target.device() != aten::hostDevice) {
    passes.addNestedPass<func::FuncOp>(createHoistCpuScalars());
    passes.addNestedPass<func::FuncOp>(createCheckDevices());
  }
  passes.addNestedPass<func::FuncOp>(
      createDecompose({.keepAttention = target.device() == aten::hostDevice}));
  if (rank) {
    passes.addNestedPass<func::FuncOp>(dist::createPropagatePlacements());
    passes.addNestedPass<func::FuncOp>(dist::createPartition({.rank = *rank}));
  }
  target.addPrimitivePasses(passes);
}

void addKernelPasses(OpPassManager &passes, const Target &target) {
  passes.addNestedPass<func::FuncOp>(createFuse({.maxInputs = target.maxKernelInputs()}));
  if (target.device() != aten::hostDevice)
    passes.addNestedPass<func::FuncOp>(
        createPlaceKernels({.scalarsByValue = target.takesHostScalars()}));
}

void addMemoryPasses(OpPassManager &passes, const Target &target) {
  target.addKernelPasses(passes);
  passes.addNestedPass<func::FuncOp>(createPlanMemory());
}

void registerPipelines() {
  for (const char *name : {"cpu", "cuda", "hpu-sim"})
    PassPipelineRegistration<>(concat("aten-", name, "-pipeline"),
                               concat("Take a graph as exported to kernels for ", name),
                               [name](OpPassManager &passes) {
                                 std::unique_ptr<Target> target = createTarget({.target = name});
                                 addGraphPasses(passes, *target);
                                 addKernelPasses(passes, *target);
                                 addMemoryPasses(passes, *target);
                               });
}

} // namespace atenc::compiler
