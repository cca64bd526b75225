#pragma once

#include "dialects/aten/Scope.h"
#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Replaces a convolution that decomposition left whole with a `kernel.library_call`, between the
/// primitives that lay out its operands and its result.
void lowerConvolution(mlir::Operation *op, FusionPlan &plan, aten::FunctionState &state);

} // namespace atenc::fusion
