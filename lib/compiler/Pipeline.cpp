#include "lib/compiler/Pipeline.h"

#include "passes/Passes.h"

#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

namespace atenc::compiler {

void addGraphPasses(OpPassManager &passes, const std::string &device) {
  passes.addNestedPass<func::FuncOp>(createFunctionalize());
  passes.addNestedPass<func::FuncOp>(createRetarget({.device = device}));
  passes.addNestedPass<func::FuncOp>(createHoistCpuScalars());
  passes.addNestedPass<func::FuncOp>(createDecompose());
}

void addKernelPasses(OpPassManager &passes) {
  passes.addNestedPass<func::FuncOp>(createFuse());
  passes.addNestedPass<func::FuncOp>(createPlanMemory());
}

void registerPipelines() {
  PassPipelineRegistration<>("aten-cpu-pipeline", "Take a graph as exported to kernels for the CPU",
                             [](OpPassManager &passes) {
                               addGraphPasses(passes, "cpu");
                               addKernelPasses(passes);
                             });
}

} // namespace atenc::compiler
