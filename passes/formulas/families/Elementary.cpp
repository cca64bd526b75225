// Formulas for those forms of the pointwise primitives that targets do not implement.

#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Elementary.formulas.inc"

#include <cmath>

namespace atenc::aten {

/// An operand as the op computes with it: rounded to the result's dtype, then widened.
static Expr promoted(Expr operand) { return widen(castTo(operand, inferred().dtype)); }

/// To multiply or divide f16 or bf16 by one value, eager keeps that value in f32.
static bool keepsScalarWide(Expr other) {
  return opmathDType(inferred().dtype) != inferred().dtype && other.numel() == 1 &&
         other.dtype() != inferred().dtype && !isComplex(inferred().dtype);
}

/// Whether `divisor` has already been checked for zero, or is known to be nonzero.
static bool isCheckedDivisor(Expr divisor) {
  mlir::Operation *definition = divisor.value().getDefiningOp();
  if (definition && definition->getName().getStringRef() == "aten.prim_check")
    return true;
  std::optional<Scalar> literal = divisor.literal();
  std::optional<SymInt> value = literal ? literal->asInteger() : std::nullopt;
  // A narrower dtype could wrap the number around to zero.
  return value && ne(*value, 0).isTrue() &&
         (inferred().dtype == DType::I64 || le(max(*value, -*value), 127).isTrue());
}

static Expr checkedDivisor(Expr divisor) {
  // Broadcast first, so that an empty result never reports a division by zero.
  divisor = broadcastTo(promoted(divisor), inferred().shape);
  return primCheck(divisor, ne(divisor, 0), "integer division by zero");
}

static Expr decomposeAdd(Expr self, Expr other, const Scalar &alpha) {
  return alpha.is(1) ? keep : promoted(self) + promoted(alpha) * promoted(other);
}

static Expr decomposeSub(Expr self, Expr other, const Scalar &alpha) {
  return alpha.is(1) ? keep : promoted(self) - promoted(alpha) * promoted(other);
}

static Expr decomposeMul(Expr self, Expr other) {
  return keepsScalarWide(other) ? promoted(self) * castTo(other, DType::F32) : keep;
}

/// Python's `//` on floats. Dividing and rounding down would disagree with the remainder.
static Expr floorDivideFloats(Expr self, Expr other) {
  Expr remainder = fmod(self, other);
  Expr quotient = (self - remainder) / other;
  quotient = where(ne(remainder, 0) & ne(other < 0, remainder < 0), quotient - 1, quotient);
  Expr rounded = floor(quotient);
  rounded = where(quotient - rounded > 0.5, rounded + 1, rounded);
  rounded = where(eq(quotient, 0), copysign(castTo(0, self.dtype()), self / other), rounded);
  return where(eq(other, 0), self / other, rounded);
}

/// Integer division is a primitive in both rounding modes. Its result is unspecified
/// for a zero divisor.
static Expr decomposeDiv(Expr self, Expr other, const std::optional<std::string> &roundingMode) {
  if (isComplex(inferred().dtype)) {
    require(!roundingMode, "cannot round complex numbers");
    return keep;
  }
  if (!isFloat(inferred().dtype))
    return isCheckedDivisor(other) ? keep
                                   : div(promoted(self), checkedDivisor(other), roundingMode);
  bool isWide = keepsScalarWide(other);
  if (!roundingMode && !isWide)
    return keep;
  other = isWide ? castTo(other, DType::F32) : promoted(other);
  if (roundingMode == "floor")
    return floorDivideFloats(promoted(self), other);
  Expr quotient = promoted(self) / other;
  if (!roundingMode)
    return quotient;
  return trunc(isWide ? quotient : castTo(quotient, inferred().dtype));
}

static Expr decomposeFmod(Expr self, Expr other) {
  if (isInexact(inferred().dtype) || isCheckedDivisor(other))
    return keep;
  return fmod(promoted(self), checkedDivisor(other));
}

/// Exponentiation by squaring, for a non-negative exponent.
static Expr integerPower(Expr base, std::int64_t exponent) {
  if (exponent <= 1)
    return exponent ? base : Expr(1);
  Expr power = integerPower(base * base, exponent / 2);
  return exponent % 2 ? power * base : power;
}

static Expr integerPower(Expr base, Expr exponent) {
  Expr power = castTo(1, base.dtype());
  Expr square = base;
  // An even base overflows to 0 and an odd one cycles, but either way every exponent bit matters.
  for (std::int64_t bit = 0; bit < 8 * bytesOf(base.dtype()); ++bit, square = square * square)
    power = where(ne(bitwiseRightShift(exponent, bit) & 1, 0), power * square, power);
  if (base.dtype() == DType::U8)
    return power;
  return where((exponent < 0) & ne(abs(base), 1), 0, power);
}

static Expr decomposePow(Expr self, Expr exponent) {
  std::optional<Scalar> literal = exponent.literal();
  std::optional<double> constant = literal ? literal->asDouble() : std::nullopt;
  if (inferred().dtype == DType::Bool)
    return promoted(self) | ~promoted(exponent);
  if (!isInexact(inferred().dtype)) {
    if (!constant)
      return integerPower(promoted(self), promoted(exponent));
    require(*constant >= 0, "cannot raise integers to the negative power ", *constant);
    return integerPower(promoted(self), literal->asInteger().value_or(0).offset());
  }
  // Eager special-cases these exponents, and its results then differ from pow's at -0 and -inf.
  if (constant == 0.5)
    return sqrt(promoted(self));
  if (constant == -0.5)
    return rsqrt(promoted(self));
  if (!constant || *constant != std::trunc(*constant) || *constant < -2 || *constant > 3)
    return keep;
  Expr power = integerPower(promoted(self), static_cast<std::int64_t>(std::abs(*constant)));
  return *constant < 0 ? 1 / power : power;
}

} // namespace atenc::aten
