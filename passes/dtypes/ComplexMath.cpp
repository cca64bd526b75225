// The roots, the tangent and the inverse functions follow Kahan's "Branch Cuts for Complex
// Elementary Functions", so the sign of a zero chooses the side of a cut.

#include "passes/dtypes/ComplexMath.h"

#include "passes/formulas/NumericLimits.h"

#include "llvm/ADT/StringSwitch.h"

#include <numbers>

namespace atenc::aten {

static Complex timesI(const Complex &z) { return {-z.im, z.re}; }
static Complex overI(const Complex &z) { return {z.im, -z.re}; }
static Complex scaled(const Complex &z, double factor) { return {z.re * factor, z.im * factor}; }

/// Smith's method, as in eager: it divides by the larger part first, so that no square overflows.
Complex operator/(const Complex &a, const Complex &b) {
  Expr isWide = abs(b.re) >= abs(b.im);
  Expr larger = where(isWide, b.re, b.im), smaller = where(isWide, b.im, b.re);
  Expr isZero = eq(larger, 0), ratio = smaller / larger, scale = 1 / (larger + smaller * ratio);
  Expr re = where(isWide, a.re + a.im * ratio, a.re * ratio + a.im);
  Expr im = where(isWide, a.im - a.re * ratio, a.im * ratio - a.re);
  return {where(isZero, a.re / 0, re * scale), where(isZero, a.im / 0, im * scale)};
}

/// A real argument gives a real result, even an infinite one.
static Complex expOf(const Complex &z) {
  Expr size = exp(z.re);
  return {size * cos(z.im), where(eq(z.im, 0), z.im, size * sin(z.im))};
}

static Complex expm1Of(const Complex &z) {
  Expr half = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half * half, expOf(z).im};
}

static Complex logOf(const Complex &z) { return {log(hypotenuse(z.re, z.im)), atan2(z.im, z.re)}; }

static Complex log1pOf(const Complex &z) {
  Complex far = logOf({1 + z.re, z.im});
  return {where(abs(z.re) + abs(z.im) < 0.5, log1p(z.re * (2 + z.re) + z.im * z.im) / 2, far.re),
          far.im};
}

static Complex sqrtOf(const Complex &z) {
  Expr larger = sqrt(abs(z.re) / 2 + hypotenuse(z.re, z.im) / 2);
  Expr smaller = where(isInf(z.im), infinity, where(eq(larger, 0), 0, abs(z.im) / (2 * larger)));
  Expr isLeft = z.re < 0;
  return {where(isLeft, smaller, larger), copysign(where(isLeft, larger, smaller), z.im)};
}

static Complex sinhOf(const Complex &z) {
  return {sinh(z.re) * cos(z.im), where(eq(z.im, 0), z.im, cosh(z.re) * sin(z.im))};
}

static Complex coshOf(const Complex &z) {
  return {cosh(z.re) * cos(z.im), where(eq(z.im, 0), z.im, sinh(z.re) * sin(z.im))};
}

static Complex tanhOf(const Complex &z) {
  Expr tangent = tan(z.im), secants = 1 + tangent * tangent, sine = sinh(z.re);
  Expr divisor = 1 + secants * sine * sine, isFar = abs(z.re) > 20;
  return {where(isFar, copysign(1, z.re), secants * cosh(z.re) * sine / divisor),
          where(isFar, 2 * sin(2 * z.im) * exp(-2 * abs(z.re)), tangent / divisor)};
}

static Complex asinOf(const Complex &z) {
  Complex below = sqrtOf({1 - z.re, -z.im}), above = sqrtOf({1 + z.re, z.im});
  return {atan2(z.re, (below * above).re), asinh(below.re * above.im - below.im * above.re)};
}

static Complex acosOf(const Complex &z) {
  Complex below = sqrtOf({1 - z.re, -z.im}), above = sqrtOf({1 + z.re, z.im});
  return {2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re)};
}

static Complex acoshOf(const Complex &z) {
  Complex below = sqrtOf({z.re - 1, z.im}), above = sqrtOf({z.re + 1, z.im});
  return {asinh(below.re * above.re + below.im * above.im), 2 * atan2(below.im, above.re)};
}

static Complex atanhOf(const Complex &z) {
  Expr x = abs(z.re), gap = hypotenuse(1 - x, z.im);
  return {copysign(log1p(4 * x / gap / gap) / 4, z.re),
          atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
}

Complex complexPower(const Complex &base, const Complex &exponent) {
  Complex power = expOf(exponent * logOf(base));
  Expr isOne = eq(exponent.re, 0) & eq(exponent.im, 0);
  Expr isZero = eq(base.re, 0) & eq(base.im, 0) & (exponent.re > 0);
  return {where(isOne, 1, where(isZero, 0, power.re)), where(isOne | isZero, 0, power.im)};
}

ComplexFunction complexFunctionOf(llvm::StringRef op) {
  using Z = const Complex &;
  return llvm::StringSwitch<ComplexFunction>(op.split('.').second)
      .Case("neg", [](Z z) { return Complex{-z.re, -z.im}; })
      .Case("sqrt", sqrtOf)
      .Case("rsqrt", [](Z z) { return Complex{1, 0} / sqrtOf(z); })
      .Case("exp", expOf)
      .Case("exp2", [](Z z) { return expOf(scaled(z, std::numbers::ln2)); })
      .Case("expm1", expm1Of)
      .Case("log", logOf)
      .Case("log2", [](Z z) { return scaled(logOf(z), std::numbers::log2e); })
      .Case("log10", [](Z z) { return scaled(logOf(z), std::numbers::log10e); })
      .Case("log1p", log1pOf)
      .Case("sinh", sinhOf)
      .Case("cosh", coshOf)
      .Case("tanh", tanhOf)
      .Case("sin", [](Z z) { return overI(sinhOf(timesI(z))); })
      .Case("cos", [](Z z) { return coshOf(timesI(z)); })
      .Case("tan", [](Z z) { return overI(tanhOf(timesI(z))); })
      .Case("asin", asinOf)
      .Case("acos", acosOf)
      .Case("atan", [](Z z) { return overI(atanhOf(timesI(z))); })
      .Case("asinh", [](Z z) { return overI(asinOf(timesI(z))); })
      .Case("acosh", acoshOf)
      .Case("atanh", atanhOf)
      .Default(nullptr);
}

} // namespace atenc::aten
