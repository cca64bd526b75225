#pragma once

#include "lib/compiler/Target.h"

namespace atenc::compiler {

/// Throws `Error` for a name that no target has.
std::unique_ptr<Target> createTarget(const CompileOptions &options);

/// Adds the passes, on functions, that take a graph as exported to primitives on the target.
/// With a `rank`, the function has a mesh, and they give that rank's part of it.
void addGraphPasses(mlir::OpPassManager &passes, const Target &target,
                    std::optional<std::int64_t> rank = std::nullopt);

/// Adds the passes that take primitives to kernels.
void addKernelPasses(mlir::OpPassManager &passes, const Target &target);

/// Adds the passes that plan the kernels' memory.
void addMemoryPasses(mlir::OpPassManager &passes, const Target &target);

/// Names the three together for `atenc-opt`, as `--aten-cpu-pipeline` and so on.
void registerPipelines();

} // namespace atenc::compiler
