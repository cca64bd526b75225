#pragma once

#include "dialects/aten/Scope.h"

namespace atenc::aten {

/// Guards what `op` requires of symbolic sizes. Then, unless `op` is a primitive, builds its
/// formula before it, replaces it and returns true; the new ops may be composite. Throws `Error`.
bool expandOnce(mlir::Operation *op, FunctionState &state);

} // namespace atenc::aten
