#pragma once

#include "mlir/IR/Operation.h"

namespace atenc::fusion {

/// Whether `op` is a routine whose operands and results are all row-major.
bool isDenseRoutine(mlir::Operation *op);

/// Replaces such an op with its `kernel.library_call`.
void lowerDenseRoutine(mlir::Operation *op);

} // namespace atenc::fusion
