#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Keeps a matmul's column dimension innermost in memory, in every downstream value that preserves
/// that dimension. Convolutions thus stay channels-last from one layer to the next, whatever the
/// logical order of their dimensions.
void chooseLayouts(mlir::Block &body, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
