#include "passes/formulas/Approximate.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Gamma.formulas.inc"

#include <cmath>
#include <numbers>

namespace atenc::aten {

using std::numbers::pi;

/// The asymptotic series here reach the precision of f64 from this argument up.
constexpr int large = 10;
/// B2, B4, B6 and so on.
constexpr std::array bernoulliNumbers{1.0 / 6,       -1.0 / 30,      1.0 / 42, -1.0 / 30,
                                      5.0 / 66,      -691.0 / 2730,  7.0 / 6,  -3617.0 / 510,
                                      43867.0 / 798, -174611.0 / 330};

static int termsFor(Expr x) { return x.dtype() == DType::F64 ? std::ssize(bernoulliNumbers) : 4; }

/// lgamma(x) minus Stirling's approximation.
static Expr stirlingError(Expr x) {
  return polynomial(1 / (x * x), termsFor(x),
                    [](int k) { return bernoulliNumbers[k] / (((2 * k) + 2) * ((2 * k) + 1)); }) /
         x;
}

static Expr lgammaOfPositive(Expr x) {
  // The zeros at 1 and 2 are factored out, to keep the relative precision near them.
  Expr isSmall = x < 1;
  Expr zeros = (x - 1) * where(isSmall, x, x - 2);
  Expr rest = approximate(log(where(isSmall, x + 1, x)), 0, std::log(Real{large}), [](Real level) {
    Real at = std::exp(level);
    int sign = 0;
    return lgammal_r(at, &sign) / ((at - 1) * (at - 2));
  });
  Expr stirling = (x - 0.5) * (log(x) - 1) + (std::log(2 * pi) - 1) / 2 + stirlingError(x);
  return where(x < large, zeros * rest - where(isSmall, log(x), 0), stirling);
}

/// pi * x, reduced modulo pi.
static Expr angleOf(Expr x) { return (x - round(x)) * pi; }

static Expr decomposeLgamma(Expr self) {
  Expr ofSize = lgammaOfPositive(abs(self));
  Expr reflected = log(pi / abs(sin(angleOf(self)))) - log(abs(self)) - ofSize;
  return where(self < 0, where(eq(self, floor(self)), infinity, reflected), ofSize);
}

static Expr decomposeDigamma(Expr self) {
  Expr x = where(self < 0, 1 - self, self);
  Expr far = x + large, inverseSquare = 1 / (far * far);
  Expr value =
      log(far) - 0.5 / far - inverseSquare * polynomial(inverseSquare, termsFor(x), [](int k) {
                               return bernoulliNumbers[k] / ((2 * k) + 2);
                             });
  for (int k = large - 1; k >= 0; --k)
    value = value - 1 / (k ? x + k : x);
  Expr reflected = where(eq(self, floor(self)), notANumber, value - pi / tan(angleOf(self)));
  return where(self < 0, reflected, value);
}

/// Hurwitz zeta: sums the first terms directly, and the rest by the Euler-Maclaurin formula.
static Expr zetaOfPositive(Expr s, Expr q) {
  Expr far = q + large, power = pow(far, -s);
  Expr sum = power * (far / (s - 1) + 0.5), term = power * s / (2 * far);
  for (int k = 0; k < termsFor(q); ++k) {
    sum = sum + term * bernoulliNumbers[k];
    int order = (2 * k) + 1;
    term = term * ((s + order) / (far * (order + 2))) * ((s + (order + 1)) / (far * (order + 3)));
  }
  sum = where(eq(power, 0) & isFinite(q), 0, sum);
  for (int k = large - 1; k >= 0; --k)
    sum = sum + pow(q + k, -s);
  return sum;
}

static Expr decomposeZeta(Expr self, Expr other) {
  // The terms with negative bases are the difference of two sums with positive ones.
  Expr fraction = other - floor(other);
  Expr negatives = zetaOfPositive(self, ceil(other) - other) - zetaOfPositive(self, 1 - other);
  negatives = where(eq(self, floor(self)), pow(-1, self) * negatives, notANumber);
  Expr sum = zetaOfPositive(self, where(other > 0, other, fraction));
  sum = where(other <= 0, where(eq(other, floor(other)), infinity, sum + negatives), sum);
  return where(self < 1, notANumber, where(eq(self, 1), infinity, sum));
}

static Expr decomposePolygamma(std::int64_t n, Expr self) {
  if (n == 0)
    return digamma(self);
  Expr power = castTo(n + 1, self.dtype());
  if (n > 1)
    return zeta(power, self) * (std::tgamma(static_cast<double>(n + 1)) * (n % 2 ? 1 : -1));
  // Eager does not reduce this angle, so its values at the poles are finite.
  Expr sine = sin(self * pi);
  Expr sum = zetaOfPositive(power, where(self < 0.5, 1 - self, self));
  return where(self < 0.5, pi * pi / (sine * sine) - sum, where(isPosInf(self), 0, sum));
}

/// x ** a * e ** -x / gamma(a). For a large `a`, it is rearranged to avoid cancellation.
static Expr gammaDensity(Expr a, Expr x) {
  Expr excess = (x - a) / a;
  Expr logRatio = where(abs(excess) < 0.5, log1p(excess), log(x / a));
  return exp(where(a < large, a * log(x) - x - lgammaOfPositive(a),
                   a * (logRatio - excess) + log(a / (2 * pi)) / 2 - stirlingError(a)));
}

/// Integrates over the tail that lies away from the peak, as a function of u = |log(t / x)|.
/// Double-exponential quadrature uses the same nodes for all operands, unlike series and
/// continued fractions.
static Expr incompleteGamma(Expr a, Expr x, bool isUpper) {
  Expr isAbove = x >= maximum(a, 1);
  Expr width = 1 / where(isAbove | (a >= 1), abs(x - a) + sqrt(x), a);
  int nodesPerUnit = a.dtype() == DType::F64 ? 16 : 8;
  Expr t = castTo(iota(8 * nodesPerUnit), a.dtype()) / nodesPerUnit - 4;
  Expr node = exp(t - exp(-t)), weight = node * (1 + exp(-t)) / nodesPerUnit;
  Expr u = unsqueeze(where(isAbove, width, -width), -1) * node;
  Expr terms = weight * exp(unsqueeze(a, -1) * u - unsqueeze(x, -1) * expm1(u));
  Expr tail = gammaDensity(a, x) * width * asResult(sumOver(terms, {terms.rank() - 1}));

  Expr isAll = eq(a, 0) | isPosInf(x), isNone = eq(x, 0) | isPosInf(a);
  Expr share = where(eq(isAbove, isUpper), tail, 1 - tail);
  share = where(isAll, !isUpper, where(isNone, isUpper, share));
  return where((a < 0) | (x < 0) | (isAll & isNone), notANumber, share);
}

static Expr decomposeIgamma(Expr self, Expr other) { return incompleteGamma(self, other, false); }
static Expr decomposeIgammac(Expr self, Expr other) { return incompleteGamma(self, other, true); }

static Expr decomposeMultiLgamma(Expr self, std::int64_t p) {
  auto dimensions = static_cast<double>(p);
  self =
      primCheck(self, self > (dimensions - 1) / 2, "expects every element to exceed (p - 1) / 2");
  Expr terms = lgamma(unsqueeze(self, -1) - 0.5 * castTo(iota(p), self.dtype()));
  return sum(terms, Dims{-1}) + dimensions * (dimensions - 1) / 4 * std::log(std::numbers::pi);
}

} // namespace atenc::aten
