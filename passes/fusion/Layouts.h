#pragma once

#include "passes/fusion/FusionPlan.h"

namespace atenc::fusion {

/// Keeps the columns of a contraction innermost in memory, in all that follows from it and keeps
/// that dimension. A convolution's channels thus stay last from one layer to the next, whatever
/// the order of its tensors' dimensions.
void chooseLayouts(mlir::Block &body, FusionPlan &plan);

} // namespace atenc::fusion
