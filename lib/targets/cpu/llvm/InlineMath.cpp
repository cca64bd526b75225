#include "lib/targets/cpu/llvm/InlineMath.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <bit>
#include <limits>
#include <numbers>

using namespace mlir;

namespace atenc::cpu {

// Minimax fits for the relative error of the final result, from the constant term up.

/// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2.
constexpr std::array expTail = {0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F,
                                0.0013870646F};
/// (log(1 + f) - f) / f^2 for sqrt(1/2) <= 1 + f <= sqrt(2).
constexpr std::array logTail = {-0.4999999F,  0.3333395F,  -0.25001794F, 0.19962054F,
                                -0.16569693F, 0.14917445F, -0.14312837F, 0.087425716F};
/// -log(1 - erf(x)) / x - 1 for 0 <= x <= 4.
constexpr std::array erfExponent = {0.12837921F,    0.63661635F,   0.10281569F,     -0.01932603F,
                                    0.00021262353F, 0.0012461678F, -0.00037881584F, 4.0379717e-05F};

constexpr int mantissaBits = 23;
constexpr int exponentBias = 127;
constexpr double infinity = std::numeric_limits<double>::infinity();
/// ln(2) truncated to few enough bits that multiplying it by an exponent is exact.
constexpr double ln2High = 0x1.62ep-1;
constexpr double ln2Low = std::numbers::ln2 - ln2High;

/// These clamps propagate NaN, and are one instruction each.
static Lanes atMost(Lanes x, double bound) { return select(x > bound, x.splat(bound), x); }
static Lanes atLeast(Lanes x, double bound) { return select(x < bound, x.splat(bound), x); }

/// 2^(n - exponentBias), from the low nine bits of n.
static Lanes powerOfTwo(Lanes n) { return (n << mantissaBits).asFloat(); }

Lanes InlineMath::multiplyAdd(Lanes a, Lanes b, Lanes c) const {
  return hasFma_ ? a.apply<math::FmaOp>(b, c) : a * b + c;
}

/// Horner's rule in x^2 over pairs of terms, which halves the chain of dependent operations.
Lanes InlineMath::polynomial(Lanes x, ArrayRef<float> coefficients) const {
  Lanes low = x.splat(coefficients[0]);
  if (coefficients.size() > 1)
    low = multiplyAdd(x.splat(coefficients[1]), x, low);
  if (coefficients.size() <= 2)
    return low;
  Lanes high = polynomial(x, coefficients.drop_front(2));
  return multiplyAdd(high, x * x, low);
}

/// exp(x) = 2^n (1 + fraction).
struct InlineMath::Reduced {
  /// Has n plus the bias in its low bits.
  Lanes exponent;
  Lanes fraction;
};

InlineMath::Reduced InlineMath::reduce(Lanes x, int bias) const {
  // A float of this size has no fractional bits, so adding it rounds to an integer.
  double shifter = 0x1.8p23 + bias;
  Lanes shifted = multiplyAdd(x, x.splat(std::numbers::log2e), x.splat(shifter));
  Lanes n = shifted - shifter;
  Lanes r = multiplyAdd(n, x.splat(-ln2Low), multiplyAdd(n, x.splat(-ln2High), x));
  return {shifted.asInt(), multiplyAdd(r * r, polynomial(r, expTail), r)};
}

/// For |x| < 87.
Lanes InlineMath::expm1(Lanes x) const {
  auto [exponent, fraction] = reduce(x, exponentBias);
  Lanes scale = powerOfTwo(exponent);
  return multiplyAdd(scale, fraction, scale - 1);
}

Lanes InlineMath::exp(Lanes x) const {
  // Outside the clamp, the result is 0 or infinite. 2^n may not be a normal float, so it is applied
  // as two normal factors, and the last multiply overflows or underflows as it should.
  auto [exponent, fraction] = reduce(atMost(atLeast(x, -120), 90), 2 * exponentBias);
  Lanes half = exponent >> 1;
  Lanes scale = powerOfTwo(half);
  return multiplyAdd(scale, fraction, scale) * powerOfTwo(exponent - half);
}

/// log(2^n (1 + f)) = n ln(2) + log(1 + f).
Lanes InlineMath::log(Lanes x) const {
  Lanes isSubnormal = x < std::numeric_limits<float>::min();
  Lanes bits = select(isSubnormal, x * (1 << mantissaBits), x).asInt();
  Lanes offset = bits - std::bit_cast<std::uint32_t>(std::numbers::sqrt2_v<float> / 2);
  Lanes exponent = offset.apply<arith::ShRSIOp>(offset.splat(mantissaBits));
  Lanes f = (bits - (exponent << mantissaBits)).asFloat() - 1;
  Lanes n = exponent.cast<arith::SIToFPOp>(x.element()) -
            select(isSubnormal, x.splat(mantissaBits), x.splat(0));
  Lanes result =
      multiplyAdd(n, x.splat(std::numbers::ln2), multiplyAdd(f * f, polynomial(f, logTail), f));

  result = select(x < infinity, result, x);
  result = select(x == 0, x.splat(-infinity), result);
  return select(x < 0, x.splat(std::numeric_limits<double>::quiet_NaN()), result);
}

/// tanh(x) = expm1(2x) / (expm1(2x) + 2), which is exactly 1 at the bound.
Lanes InlineMath::tanh(Lanes x) const {
  Lanes grown = expm1(atMost(abs(x), 10) * 2);
  return (grown / (grown + 2)).apply<math::CopySignOp>(x);
}

/// erf(x) = -expm1(log(1 - erf(x))), where the logarithm is nearly a parabola. It is exactly 1 at
/// the bound.
Lanes InlineMath::erf(Lanes x) const {
  Lanes magnitude = atMost(abs(x), 4);
  Lanes exponent = multiplyAdd(magnitude, polynomial(magnitude, erfExponent), magnitude);
  return expm1(exponent.apply<arith::NegFOp>()).apply<math::CopySignOp>(x);
}

} // namespace atenc::cpu
