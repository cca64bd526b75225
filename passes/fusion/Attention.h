#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Whether `op` is an attention that `kernel.attention` can express.
bool isWholeAttention(mlir::Operation *op);

/// Replaces such an op with `kernel.attention`, which reads through its operands' views. The
/// layouts of the values before it must be settled.
void lowerAttention(mlir::Operation *op, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
