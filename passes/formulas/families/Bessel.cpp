// Each function is a fitted polynomial in x or x * x up to some argument, and one in 1 / x beyond
// it. Singularities, growth and oscillation are factored out first.

#include "passes/formulas/Approximate.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"

#include "dialects/aten/ops/Bessel.formulas.inc"

#include <cmath>
#include <complex>
#include <numbers>

namespace atenc::aten {

using Complex = std::complex<Real>;

constexpr Real pi = std::numbers::pi_v<Real>;
/// From here, Hankel's series is the reference, since the standard library would overflow.
constexpr Real far = 32;

static Complex hankelSeries(Real order, Complex z) {
  Complex sum = 0, term = 1;
  for (int k = 0; k < 30; ++k) {
    sum += term;
    term *= ((order * order) - ((k + 0.5L) * (k + 0.5L))) / (2 * (k + 1.0L) * z);
  }
  return sum;
}

/// Fits `function` in 1 / x, for x > `least`. It must tend to a constant as x grows.
static Expr approximateFar(Expr x, Real least, llvm::function_ref<Real(Real)> function) {
  return approximate(1 / x, 0, 1 / least, [&](Real inverse) { return function(1 / inverse); });
}

/// For an even `function`, and an `x` up to `most` in magnitude.
static Expr approximateEven(Expr x, Real most, llvm::function_ref<Real(Real)> function) {
  return approximate(x * x, 0, most * most,
                     [&](Real square) { return function(std::sqrt(square)); });
}

/// The real part of factor * sqrt(x) * (J(x) + i Y(x)), for an `x` above 8.
static Expr oscillation(Expr x, Real order, Complex factor) {
  auto envelope = [&](Real at) {
    if (at > far)
      return factor * std::polar(std::sqrt(2 / pi), -(order + 0.5L) * pi / 2) *
             hankelSeries(order, {0, -at});
    return factor * std::polar(std::sqrt(at), -at) *
           Complex(std::cyl_bessel_j(order, at), std::cyl_neumann(order, at));
  };
  return cos(x) * approximateFar(x, 8, [&](Real at) { return envelope(at).real(); }) -
         sin(x) * approximateFar(x, 8, [&](Real at) { return envelope(at).imag(); });
}

/// e ** x * K(x), for an `x` above 2.
static Expr decay(Expr x, Real order) {
  return rsqrt(x) * approximateFar(x, 2, [&](Real at) {
           return at > far ? std::sqrt(pi / 2) * hankelSeries(order, at).real()
                           : std::sqrt(at) * std::exp(at) * std::cyl_bessel_k(order, at);
         });
}

/// J or I, whose order is 0 or 1, up to `most`.
static Expr firstKindNearZero(Expr x, int order, Real most, Real (*function)(Real, Real)) {
  Expr even =
      approximateEven(x, most, [&](Real at) { return function(order, at) / (order ? at : 1); });
  return order ? x * even : even;
}

/// Y or K, as factor * log(x) * firstKind(x) + smooth(x) / x ** order.
static Expr secondKindNearZero(Expr x, int order, Real most, Real (*function)(Real, Real),
                               Real factor, Real (*firstKind)(Real, Real)) {
  Expr rest = approximateEven(x, most, [&](Real at) {
    return (function(order, at) - (factor * std::log(at) * firstKind(order, at))) *
           (order ? at : 1);
  });
  Expr logarithmic =
      static_cast<double>(factor) * log(x) * firstKindNearZero(x, order, most, firstKind);
  return order ? where(eq(x, 0), 0, logarithmic) + rest / abs(x) : logarithmic + rest;
}

/// f(x), given `ofSize` = f(|x|), where f is even for order 0 and odd for order 1.
static Expr withParity(Expr ofSize, Expr x, int order) {
  return order ? where(x < 0, -ofSize, ofSize) : ofSize;
}

template <int order>
static Expr decomposeBesselJ(Expr self) {
  Expr size = abs(self);
  return where(size <= 8, firstKindNearZero(self, order, 8, std::cyl_bessel_jl),
               withParity(oscillation(size, order, 1) * rsqrt(size), self, order));
}

template <int order>
static Expr decomposeBesselY(Expr self) {
  return where(self <= 8,
               secondKindNearZero(self, order, 8, std::cyl_neumannl, 2 / pi, std::cyl_bessel_jl),
               oscillation(self, order, {0, -1}) * rsqrt(self));
}

template <int order>
static Expr decomposeScaledBesselI(Expr self) {
  auto scaled = [](Real at) {
    return at > far ? hankelSeries(order, -at).real() / std::sqrt(2 * pi * at)
                    : std::exp(-at) * std::cyl_bessel_il(order, at);
  };
  // Dividing by this factor makes the fitted function nearly flat, so no value loses precision.
  Expr size = abs(self), factor = order ? size / (size + 1) : Expr(1);
  Expr near = factor * approximate(size, 0, 8, [&](Real at) {
                return scaled(at) * (order ? (at + 1) / at : 1);
              });
  Expr beyond =
      rsqrt(size) * approximateFar(size, 8, [&](Real at) { return std::sqrt(at) * scaled(at); });
  return withParity(where(size <= 8, near, beyond), self, order);
}

template <int order>
static Expr decomposeBesselI(Expr self) {
  return exp(abs(self)) * decomposeScaledBesselI<order>(self);
}

static Expr besselKNearZero(Expr x, int order) {
  return secondKindNearZero(x, order, 2, std::cyl_bessel_kl, order ? 1 : -1, std::cyl_bessel_il);
}

template <int order>
static Expr decomposeBesselK(Expr self) {
  return where(self <= 2, besselKNearZero(self, order), exp(-self) * decay(self, order));
}

template <int order>
static Expr decomposeScaledBesselK(Expr x) {
  return where(x <= 2, exp(x) * besselKNearZero(x, order), decay(x, order));
}

static Expr decomposeSphericalBesselJ0(Expr x) {
  return where(isInf(x), 0, where(eq(x, 0), 1, sin(x) / x));
}

/// Maclaurin's series of Ai.
static Real airySeries(Real x) {
  Real sum = 0, even = 1 / (std::cbrt(9.0L) * std::tgamma(2.0L / 3));
  Real odd = -x / (std::cbrt(3.0L) * std::tgamma(1.0L / 3));
  for (int k = 3; k < 120; k += 3) {
    sum += even + odd;
    even *= x * x * x / (k * (k - 1));
    odd *= x * x * x / (k * (k + 1));
  }
  return sum;
}

/// Away from zero, Ai is made of Bessel's functions of order 1/3.
static Expr decomposeAiry(Expr x) {
  constexpr double low = -5.25, high = 2.1;
  Expr root = sqrt(abs(x)), phase = abs(x) * root * (2.0 / 3);
  Expr left = oscillation(phase, 1.0L / 3, std::polar(std::sqrt(0.5L), pi / 6)) * rsqrt(root);
  Expr right = root * exp(-phase) * decay(phase, 1.0L / 3) *
               (std::numbers::inv_pi * std::numbers::inv_sqrt3);
  return where(x < low, left, where(x > high, right, approximate(x, low, high, airySeries)));
}

} // namespace atenc::aten
