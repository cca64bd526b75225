#pragma once

#include "dialects/aten/Expr.h"

namespace atenc::raise {

/// Bounds on a tensor's elements, from a literal, from a weight's data or else from its dtype.
/// Empty unless they are known to be integers. The bounds that an op states count for nothing,
/// since eager never checks them.
std::optional<Range> integerRangeOf(const aten::Expr &tensor);

/// The integer that all elements equal, if that is known.
std::optional<std::int64_t> soleValueOf(const aten::Expr &tensor);

inline bool fitsIn(const Range &part, const Range &whole) {
  return part.min >= whole.min && part.max <= whole.max;
}

inline constexpr Range signedBytes{-128, 127}, unsignedBytes{0, 255};

} // namespace atenc::raise
