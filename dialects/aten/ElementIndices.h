#pragma once

#include "dialects/aten/Expr.h"

/// Which element of an operand a primitive reads, as arithmetic on symbolic indices.
namespace atenc::aten {

/// The element of a view's operand that is the view's element at `index`.
Shape indexThroughView(mlir::Operation *view, const Shape &index);

/// The element of `operand` that broadcasts to `index`.
Shape broadcastIndex(mlir::Value operand, const Shape &index);

/// The element of an i64 or bool tensor as an expression, if it is arithmetic on iotas and numbers.
std::optional<SymInt> symbolicElement(mlir::Value tensor, const Shape &index);

} // namespace atenc::aten
