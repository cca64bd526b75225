#pragma once

#include "dialects/aten/Scope.h"

namespace atenc::aten {

/// Guards what `op` requires of symbolic sizes. Then, unless `op` is a primitive, builds its
/// formula before it, replaces it and gives the place of the first new op, or of the next op if
/// there is none. The new ops may be composite. Throws `Error`.
std::optional<mlir::Block::iterator> expandOnce(mlir::Operation *op, FunctionState &state);

/// Expands the ops from `first` up to `last`, and the ops of their formulas in turn.
void expandFully(mlir::Block::iterator first, mlir::Block::iterator last, FunctionState &state);

/// The first step alone, for an op that stays whole.
void guardOperands(mlir::Operation *op, FunctionState &state);

} // namespace atenc::aten
