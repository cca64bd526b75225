#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Replaces an attention op that was not decomposed with a library call, which reads through its
/// operands' views. The layouts of all earlier values must be final.
void lowerAttention(mlir::Operation *op, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
