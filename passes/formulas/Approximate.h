#pragma once

#include "dialects/aten/Builders.h"

/// Polynomials, for the formulas of functions that are not primitives.
namespace atenc::aten {

/// The type that reference values are computed in, with more digits than any dtype has.
using Real = long double;

/// `function` of each element of `x`, as a Chebyshev series fitted at compile time and truncated to
/// the precision of `x`'s dtype. `function` must be smooth inside [low, high], and is not called at
/// the endpoints. Outside that interval, the result is unspecified.
Expr approximate(const Expr &x, Real low, Real high, llvm::function_ref<Real(Real)> function);

/// coefficient(0) + coefficient(1) * x + ..., with `terms` of them.
Expr polynomial(const Expr &x, int terms, llvm::function_ref<double(int)> coefficient);

} // namespace atenc::aten
