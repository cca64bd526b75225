#pragma once

#include "mlir/IR/Operation.h"

namespace atenc::aten {

/// torchvision traces `nms` as keeping at least two boxes, and export asserts that. The assertion
/// must stay, since tracing decided any branch on the count by it, but few users expect it. If `op`
/// is such an `nms`, this warns, and gives the assertion a message that says what to do.
void explainNmsCount(mlir::Operation *op);

} // namespace atenc::aten
