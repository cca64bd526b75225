#include "passes/formulas/Approximate.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"

#include "dialects/aten/ops/Normal.formulas.inc"

#include <cmath>
#include <numbers>

namespace atenc::aten {

/// Bisects for the point in [0, 32] at which `isPast` becomes true.
static Real bisect(llvm::function_ref<bool(Real)> isPast) {
  Real low = 0;
  for (int exponent = 4; exponent > -80; --exponent)
    if (Real next = low + std::ldexp(1.0L, exponent); !isPast(next))
      low = next;
  return low;
}

/// `rest` is 1 - |x|, passed separately because it is more precise than `x` near 1.
static Expr inverseErf(Expr x, Expr rest) {
  Expr inner = x * approximate(x * x, 0, 0.25, [](Real square) {
                 Real size = std::sqrt(square);
                 return bisect([&](Real y) { return std::erf(y) > size; }) / size;
               });
  // In the tails, the result tends to `depth`. The fitted interval ends where `rest` is
  // the smallest float.
  Expr depth = sqrt(-log(rest));
  Expr outer =
      depth * approximate(log(depth), -0.2, x.dtype() == DType::F64 ? 3.31 : 2.33, [](Real level) {
        Real guess = std::exp(level), tail = std::exp(-guess * guess);
        return bisect([&](Real y) { return std::erfc(y) < tail; }) / guess;
      });
  return where(rest > 0.5, inner, copysign(where(eq(rest, 0), infinity, outer), x));
}

static Expr decomposeErfinv(Expr self) { return inverseErf(self, 1 - abs(self)); }

static Expr decomposeNdtri(Expr self) {
  return inverseErf(2 * self - 1, 2 * minimum(self, 1 - self)) * std::numbers::sqrt2;
}

static Real scaledErfc(Real x) {
  if (x < 8)
    return std::exp(x * x) * std::erfc(x);
  Real sum = 0, term = std::numbers::inv_sqrtpi_v<Real> / x;
  for (int k = 0; k < 40; ++k) {
    sum += term;
    term *= -(k + 0.5L) / (x * x);
  }
  return sum;
}

static Expr decomposeErfcx(Expr self) {
  Expr nearness = 2 / (abs(self) + 2);
  Expr ofSize =
      nearness * approximate(nearness, 0, 1, [](Real at) { return scaledErfc((2 / at) - 2) / at; });
  return where(self < 0, 2 * exp(self * self) - ofSize, ofSize);
}

static Expr decomposeNdtr(Expr self) { return 0.5 * erfc(self * -(std::numbers::sqrt2 / 2)); }

/// Far below zero, `erfc` underflows and its scaled form does not.
static Expr decomposeLogNdtr(Expr self) {
  Expr scaled = self * (std::numbers::sqrt2 / 2);
  return where(self < -1, log(erfcx(-scaled) / 2) - scaled * scaled, log1p(-erfc(scaled) / 2));
}

} // namespace atenc::aten
