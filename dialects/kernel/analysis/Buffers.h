#pragma once

#include "dialects/kernel/Kernel.h"

/// What memory planning and the host plan both know of the values of a fused function.
namespace atenc::kernel {

/// The last op of the value's own block that uses its memory, which calls that write into it pass
/// on.
mlir::Operation *lastUseOf(mlir::Value value);

/// The symbols that get their values from data, during a run.
Shape lateSymbolsOf(mlir::Operation *function);

/// Empty for a result that the runtime allocates.
std::optional<SymInt> arenaOffsetOf(mlir::OpResult result);
void setArenaOffset(mlir::OpResult result, const SymInt &offset);

} // namespace atenc::kernel
