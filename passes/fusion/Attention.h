#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Replaces an attention that stays whole with a library call, which reads through its operands'
/// views. The layouts of the values before it must be settled.
void lowerAttention(mlir::Operation *op, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
