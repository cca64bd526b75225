#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

/// How an upsampling op resizes one dimension.
struct ResizedAxis {
  std::int64_t dim;
  SymInt from, to;
  /// The ratio of the sizes before `to` was rounded, if the program states it.
  std::optional<double> factor;
  bool alignsCorners;
  /// The dtype of the coordinates.
  DType dtype;

  /// The distance between adjacent output elements, in units of input elements.
  Expr spacing() const;
  /// Where each element of the result lies, if element `i` of the input spans [i, i + 1).
  Expr centers() const;
  /// Where each element of the result lies, if element `i` of the input lies at `i`.
  Expr coordinates() const;

  /// The input position that each result copies, in mode 'nearest' or 'nearest-exact'. Eager has
  /// two kernels, which round differently: a general one, and a direct one that serves gradients
  /// and small 2-d images. `isDirect` is the condition for the latter.
  Expr nearestPositions(bool isExact, const SymInt &isDirect) const;
};

} // namespace atenc::aten
