#pragma once

#include "mlir/Pass/PassManager.h"

namespace atenc::compiler {

/// Adds the passes, on functions, that take a graph as exported to primitives on `device`.
void addGraphPasses(mlir::OpPassManager &passes, const std::string &device);

/// Adds the passes that take primitives to kernels with their memory planned.
void addKernelPasses(mlir::OpPassManager &passes);

/// Names both together for `atenc-opt`, as `--aten-cpu-pipeline` and so on.
void registerPipelines();

} // namespace atenc::compiler
