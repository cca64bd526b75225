#pragma once

#include "dialects/aten/Attributes.h"
#include "runtime/base/StoredDType.h"

#include <limits>

namespace atenc::aten {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// The value that no element of `dtype` is below: -infinity for a float.
inline Scalar lowestOf(DType dtype) {
  if (isFloat(dtype))
    return -infinity;
  if (dtype == DType::Bool || dtype == DType::U8 || isWideUnsigned(dtype))
    return 0;
  return std::numeric_limits<std::int64_t>::min() >> (64 - 8 * bytesOf(dtype));
}

} // namespace atenc::aten
