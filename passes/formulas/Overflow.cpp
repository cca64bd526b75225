#include "passes/formulas/Overflow.h"

#include "dialects/aten/rules/Common.h"

#include <cmath>

namespace atenc::aten {

/// Whether `scalar` converts to `dtype` without overflow, or null if all values of its dtype do.
static Expr fits(const Expr &scalar, DType dtype) {
  DType from = scalar.dtype();
  if (from == dtype || from == DType::Bool || dtype == DType::Bool)
    return {};
  if (isComplex(from))
    return isComplex(dtype) ? Expr() : eq(imagPart(scalar), 0);
  dtype = realDType(dtype);
  if (!isFloat(from)) {
    std::optional<Range> range = convertibleIntegers(dtype);
    if (!range || bytesOf(from) < bytesOf(dtype))
      return {};
    Expr value = castTo(scalar, DType::I64);
    return (value >= range->min) & (value <= range->max);
  }
  if (isFloat(dtype) && largestFinite(from) <= largestFinite(dtype))
    return {};
  Expr value = widen(scalar);
  if (isFloat(dtype))
    return ~isFinite(value) | (abs(value) <= largestFinite(dtype));
  bool isSigned = dtype != DType::U8 && !isWideUnsigned(dtype);
  double limit = std::ldexp(1, 8 * static_cast<int>(bytesOf(dtype)) - (isSigned ? 1 : 0));
  return (value >= (isSigned ? -limit : 0)) & (value < limit);
}

Expr checkedCast(const Expr &scalar, DType dtype) {
  Expr holds = scalar.literal() ? Expr() : fits(scalar, dtype);
  if (!holds)
    return castTo(scalar, dtype);
  return primCheck(castTo(scalar, dtype), holds,
                   concat("cannot convert ", scalar, " to ", dtype, " without overflow"));
}

} // namespace atenc::aten
