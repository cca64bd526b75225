#pragma once

#include "dialects/aten/Schema.h"

/// The kind of a primitive, for the fusion and sharding passes. An op's definition states its role.
namespace atenc::aten {

enum class Role : std::uint8_t {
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
  /// Stays outside kernels: weights, guards, transfers, library routines, control flow and the ops
  /// of other dialects.
  Host,
  /// Not a primitive.
  Composite,
};

Role roleOf(mlir::Operation *op);

/// The name of the library routine that can compute `op` whole; empty if none can.
llvm::StringRef routineOf(mlir::Operation *op);

/// Whether `op` is arithmetic on single elements: a primitive of the family Elementary.
inline bool isElementary(mlir::Operation *op) {
  return roleOf(op) == Role::Pointwise && schemaOf(op)->isPointwise;
}

/// Whether the op has a run-time check on its data, which can end the run.
inline bool makesChecks(mlir::Operation *op) { return op->hasAttr("error"); }

// Roles that depend on an op's arguments. `add` and `sub` are primitives if `alpha` is 1.
Role roleOfSum(mlir::Operation *op);
/// `div` is a primitive unless it rounds a float.
Role roleOfQuotient(mlir::Operation *op);
/// `pow` is a primitive for floats.
Role roleOfPower(mlir::Operation *op);
/// `_to_copy` is a transfer if it changes the device.
Role roleOfCopy(mlir::Operation *op);
/// Attention is not decomposed if the library routine supports its ranks, dtype and head grouping.
Role roleOfAttention(mlir::Operation *op);
/// A convolution is not decomposed if it is of a kind and a size that the library routine speeds
/// up.
Role roleOfConvolution(mlir::Operation *op);

} // namespace atenc::aten
