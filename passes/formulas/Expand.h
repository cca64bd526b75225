#pragma once

#include "dialects/aten/Scope.h"

namespace atenc::aten {

/// Guards the op's requirements on symbolic sizes. Then, unless `op` is a primitive, replaces it
/// with its formula and returns an iterator to the first new op, or to the next op if there is
/// none. The new ops may be composite. Throws `Error`.
std::optional<mlir::Block::iterator> expandOnce(mlir::Operation *op, FunctionState &state);

/// Expands the ops from `first` up to `last`, and the ops of their formulas in turn.
void expandFully(mlir::Block::iterator first, mlir::Block::iterator last, FunctionState &state);

/// Only emits the guards of `expandOnce`, for an op that is not decomposed.
void guardOperands(mlir::Operation *op, FunctionState &state);

} // namespace atenc::aten
