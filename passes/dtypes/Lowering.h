#pragma once

#include "dialects/aten/Builders.h"

/// While --aten-lower-dtypes runs, a value of a dtype that no kernel has is the result of a
/// wrapper: `complex` or `view_as_complex` of reals, or `_to_copy` of signed integers. The ops that
/// use it read what it wraps, so the wrappers end up dead. These functions build in the current
/// `Scope`.
namespace atenc::aten {

/// The pairs of reals that a complex tensor holds.
Expr pairsOf(const Expr &tensor);
/// What replaces the result of a primitive that takes or gives complex numbers.
Expr lowerComplex(mlir::Operation *op);

/// The signed integers with the bits of an unsigned tensor.
Expr bitsOf(const Expr &tensor);
/// What replaces the result of a primitive that takes or gives wide unsigned integers.
Expr lowerUnsigned(mlir::Operation *op);

/// `op` again, with other operands.
Expr rebuild(mlir::Operation *op, llvm::ArrayRef<Expr> operands);

} // namespace atenc::aten
