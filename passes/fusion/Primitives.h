#pragma once

#include "dialects/aten/ops/Primitives.h"

/// How fusion sees the primitives.
namespace atenc::fusion {

enum class Role {
  /// Rearranges the elements of its operand.
  View,
  /// Has no tensor operand: a number or an iota.
  Generator,
  /// Computes each element from the same element of its operands.
  Pointwise,
  Gather,
  Reduction,
  Scan,
  Contraction,
  /// Writes into existing memory: a scatter, or the write to a mutated input.
  Update,
  /// Stays outside kernels: weights, guards, transfers, sorts, attention, control flow and other
  /// dialects. Its operands and results are row-major in memory, but for a weight and attention.
  Host,
  /// Not a primitive.
  Composite,
};

Role roleOf(mlir::Operation *op);

/// Whether the op can end a run because of its data.
inline bool makesChecks(mlir::Operation *op) { return op->hasAttr("error"); }

/// The element of a view's operand that is the view's element at `index`.
Shape indexThroughView(mlir::Operation *view, const Shape &index);

/// The element of `operand` that broadcasts to `index`.
Shape broadcastIndex(mlir::Value operand, const Shape &index);

/// The element of an i64 or bool tensor as an expression, if it is arithmetic on iotas and numbers.
std::optional<SymInt> symbolicElement(mlir::Value tensor, const Shape &index);

} // namespace atenc::fusion
