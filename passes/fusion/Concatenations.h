#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// If `root` is a concatenation of large parts on the CPU, replaces it with a scatter for each
/// part, so that the part's own kernel writes into its slice. Returns the last of those, or else
/// null. `root` is left with no users.
mlir::Operation *scatterParts(mlir::Operation *root, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
