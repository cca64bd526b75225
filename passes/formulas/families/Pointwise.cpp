#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Pointwise.formulas.inc"

#include <cmath>
#include <numbers>

namespace atenc::aten {

using std::numbers::pi;

static Expr truthOf(Expr value) { return castTo(value, DType::Bool); }

static Expr decomposeLogicalNot(Expr self) { return ~truthOf(self); }
static Expr decomposeLogicalAnd(Expr self, Expr other) { return truthOf(self) & truthOf(other); }
static Expr decomposeLogicalOr(Expr self, Expr other) { return truthOf(self) | truthOf(other); }
static Expr decomposeLogicalXor(Expr self, Expr other) { return truthOf(self) ^ truthOf(other); }

static Expr decomposeIsNan(Expr self) { return isInexact(self.dtype()) ? ne(self, self) : false; }
static Expr decomposeIsInf(Expr self) {
  if (isComplex(self.dtype()))
    return isInf(realPart(self)) | isInf(imagPart(self));
  return isFloat(self.dtype()) ? eq(abs(self), infinity) : false;
}
static Expr decomposeIsPosInf(Expr self) { return eq(self, infinity); }
static Expr decomposeIsNegInf(Expr self) { return eq(self, -infinity); }
static Expr decomposeIsFinite(Expr self) {
  if (isComplex(self.dtype()))
    return isFinite(realPart(self)) & isFinite(imagPart(self));
  return isFloat(self.dtype()) ? abs(self) < infinity : true;
}
static Expr decomposeSignBit(Expr self) {
  return (isFloat(self.dtype()) ? copysign(1, self) : self) < 0;
}

static Expr decomposeSign(Expr self) {
  if (self.dtype() == DType::Bool)
    return self;
  if (isComplex(self.dtype()))
    return where(eq(self, 0), 0,
                 makeComplex(realPart(self) / abs(self), imagPart(self) / abs(self)));
  return castTo(self > 0, self.dtype()) - castTo(self < 0, self.dtype());
}

static Expr decomposeFrac(Expr self) { return self - trunc(self); }
static Expr decomposeReciprocal(Expr self) { return 1 / self; }
static Expr decomposeSquare(Expr self) { return self * self; }
static Expr decomposeFloatPower(Expr self, Expr exponent) { return pow(self, exponent); }
static Expr decomposeDeg2rad(Expr self) { return self * (pi / 180); }
static Expr decomposeRad2deg(Expr self) { return self * (180 / pi); }
static Expr decomposeAngle(Expr self) {
  if (isComplex(self.dtype()))
    return atan2(imagPart(self), realPart(self));
  return where(isNan(self), self, castTo(self < 0, self.dtype()) * pi);
}
static Expr decomposeSinc(Expr self) { return where(eq(self, 0), 1, sin(self * pi) / (self * pi)); }

static Expr decomposeFmax(Expr self, Expr other) {
  return where((self >= other) | isNan(other), self, other);
}

static Expr decomposeFmin(Expr self, Expr other) {
  return where((self <= other) | isNan(other), self, other);
}

/// Scaled by the longer side, so that no square overflows.
static Expr decomposeHypotenuse(Expr self, Expr other) {
  Expr longer = maximum(abs(self), abs(other));
  Expr ratio = minimum(abs(self), abs(other)) / longer;
  Expr length = where(eq(longer, 0), 0, longer * sqrt(1 + ratio * ratio));
  return where(isInf(self) | isInf(other), infinity, length);
}

/// -|self - other|, which is 0 for equal infinities too.
static Expr negatedGap(Expr self, Expr other) {
  return where(eq(self, other), 0, -abs(self - other));
}

static Expr decomposeLogaddexp(Expr self, Expr other) {
  if (isComplex(self.dtype())) {
    Expr isLarger = realPart(self) > realPart(other);
    Expr larger = where(isLarger, self, other), smaller = where(isLarger, other, self);
    return where(isNegInf(realPart(smaller)), larger, larger + log1p(exp(smaller - larger)));
  }
  return maximum(self, other) + log1p(exp(negatedGap(self, other)));
}

static Expr decomposeLogaddexp2(Expr self, Expr other) {
  return maximum(self, other) + log1p(exp2(negatedGap(self, other))) * std::numbers::log2e;
}

static Expr decomposeXlogy(Expr self, Expr other) {
  return where(eq(self, 0) & ~isNan(other), 0, self * log(other));
}

static Expr decomposeXlog1py(Expr self, Expr other) {
  return where(eq(self, 0) & ~isNan(other), 0, self * log1p(other));
}

static Expr decomposeLogit(Expr self, std::optional<double> eps) {
  if (eps && *eps >= 0) {
    Expr low = castTo(*eps, self.dtype());
    self = where(self < low, low, minimum(self, 1 - low));
  }
  return log(self / (1 - self));
}

static Expr decomposeRoundDecimals(Expr self, std::int64_t decimals) {
  double power = std::pow(10, std::abs(static_cast<double>(decimals)));
  return decimals >= 0 ? round(self * power) / power : round(self / power) * power;
}

static Expr decomposeNanToNum(Expr self, std::optional<double> nan, std::optional<double> posinf,
                              std::optional<double> neginf) {
  if (isComplex(self.dtype()))
    return viewAsComplex(nanToNum(viewAsReal(castTo(self, inferred().dtype)), nan, posinf, neginf));
  if (!isFloat(self.dtype()))
    return self;
  auto constant = [&](double value) { return castTo(value, self.dtype()); };
  double largest = largestFinite(inferred().dtype);
  Expr result = where(isNan(self), constant(nan.value_or(0)), self);
  result = where(isPosInf(self), constant(posinf.value_or(largest)), result);
  return where(isNegInf(self), constant(neginf.value_or(-largest)), result);
}

static Expr decomposeHeaviside(Expr self, Expr values) {
  return where(eq(self, 0), values, self > 0);
}

static Expr decomposeIsClose(Expr self, Expr other, double rtol, double atol, bool equalNan) {
  Expr isEqual = equalNan ? eq(self, other) | (isNan(self) & isNan(other)) : eq(self, other);
  if (rtol == 0 && atol == 0)
    return isEqual;
  // Eager runs these as separate ops, each of which rounds.
  other = castTo(other, *inferred().commonDType);
  Expr error = abs(castTo(self, other.dtype()) - other);
  return isEqual | (isFinite(error) & (error <= atol + abs(rtol * other)));
}

static Expr decomposeClampMin(Expr self, Expr min) { return maximum(self, min); }
static Expr decomposeClampMax(Expr self, Expr max) { return minimum(self, max); }

static Expr decomposeClamp(Expr self, Expr min, Expr max) {
  Expr raised = min ? maximum(self, min) : self;
  return max ? minimum(raised, max) : raised;
}

/// Measured from the nearer end, so that the weights 0 and 1 give the ends exactly.
static Expr decomposeLerp(Expr self, Expr end, Expr weight) {
  if (!weight.isNumber())
    weight = castTo(weight, inferred().dtype);
  weight = castTo(weight, self.dtype());
  Expr isNearSelf = abs(weight) < 0.5;
  return where(isNearSelf, self, end) + where(isNearSelf, weight, weight - 1) * (end - self);
}

static Expr decomposeAddcmul(Expr self, Expr tensor1, Expr tensor2, const Scalar &value) {
  return self + castTo(value, self.dtype()) * tensor1 * tensor2;
}

static Expr decomposeAddcdiv(Expr self, Expr tensor1, Expr tensor2, const Scalar &value) {
  return self + castTo(value, self.dtype()) * tensor1 / tensor2;
}

static Expr decomposeRsub(Expr self, Expr other, const Scalar &alpha) {
  return sub(other, self, alpha);
}

static Expr decomposeFloorDivide(Expr self, Expr other) { return div(self, other, "floor"); }

static Expr decomposeModulo(Expr self, Expr other) {
  Expr rest = fmod(self, other);
  other = castTo(other, inferred().dtype);
  return where(ne(rest, 0) & ne(rest < 0, other < 0), rest + other, rest);
}

static Expr decomposeEntropy(Expr self) { return where(self < 0, -infinity, -xlogy(self, self)); }
static Expr decomposeCubeRoot(Expr self) { return copysign(pow(abs(self), 1.0 / 3), self); }
static Expr decomposeMultiplyAdd(Expr a, Expr b, Expr c) { return a * b + c; }

/// In two steps, since the power alone may overflow where the product does not.
static Expr decomposeTimesPowerOfTwo(Expr self, Expr other) {
  Expr whole = realPart(other);
  Expr half = where(isFinite(whole), trunc(whole / 2), 0);
  return self * exp2(half) * exp2(other - half);
}

/// Euclid's algorithm, until every element is done.
static Expr decomposeCommonDivisor(Expr self, Expr other) {
  return abs(repeatWhile(
      {conformTo(self, inferred()), conformTo(other, inferred())},
      [](const Carried &at) { return ne(at[1], 0); },
      [](const Carried &at) -> Carried {
        Expr isDone = eq(at[1], 0);
        return {where(isDone, at[0], at[1]), fmod(at[0], where(isDone, 1, at[1]))};
      })[0]);
}

static Expr decomposeCommonMultiple(Expr self, Expr other) {
  Expr divisor = commonDivisor(self, other);
  return abs(div(self, where(eq(divisor, 0), 1, divisor), "trunc") * other);
}

} // namespace atenc::aten
