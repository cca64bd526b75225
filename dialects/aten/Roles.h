#pragma once

#include "dialects/aten/Schema.h"

/// What each primitive is to the passes that fuse and shard. An op's definition states its role.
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

/// Whether the op can end a run because of its data.
inline bool makesChecks(mlir::Operation *op) { return op->hasAttr("error"); }

// The roles that depend on an op's form.
/// `add` and `sub` are primitives without an `alpha`.
Role roleOfSum(mlir::Operation *op);
/// `div` is a primitive unless it rounds a float.
Role roleOfQuotient(mlir::Operation *op);
/// `pow` is a primitive for floats.
Role roleOfPower(mlir::Operation *op);
/// `_to_copy` is a transfer if it changes the device.
Role roleOfCopy(mlir::Operation *op);
/// Attention stays whole if the routine takes its ranks, its dtype and its grouping of heads.
Role roleOfAttention(mlir::Operation *op);

} // namespace atenc::aten
