#pragma once

#include "dialects/kernel/Kernel.h"

/// Buffer analyses of a fused function, shared by memory planning and the host plan.
namespace atenc::kernel {

/// The last op in the value's block that uses its memory, following in-place (`into`) calls.
mlir::Operation *lastUseOf(mlir::Value value);

/// The data-dependent symbols, whose values become known only during a run.
Shape lateSymbolsOf(mlir::Operation *function);

/// The result's offset in the arena. Empty if the runtime allocates the result separately.
std::optional<SymInt> arenaOffsetOf(mlir::OpResult result);
void setArenaOffset(mlir::OpResult result, const SymInt &offset);

} // namespace atenc::kernel
