#pragma once

#include "passes/raise/Rearrangement.h"

namespace atenc::raise {

/// A batch of matrices that is (codes - zeroPoint) * scale, however the program spells that.
struct Dequantized {
  /// A tensor as the program has it, and the way from there to the matrices.
  struct Part {
    aten::Expr source;
    Rearrangement layout;

    explicit operator bool() const { return static_cast<bool>(source); }
  };

  /// Empty unless `matrices` come from codes of i8 or u8.
  static std::optional<Dequantized> match(const aten::Expr &matrices);

  bool hasConstantCodes() const;
  /// The length of the longest aligned runs along `dim` in which the scale and the zero point stay
  /// the same. The size of `dim` must be constant.
  std::int64_t groupAlong(std::int64_t dim) const;
  /// The first of each `group` elements of `part` along `dim`, converted to `dtype`.
  aten::Expr perGroup(const Part &part, DType dtype, std::int64_t dim, std::int64_t group) const;

  Shape shape;
  /// Only `codes` is always there. A zero point of 0 is left out.
  Part codes, zeroPoint, scale;
  /// The 16-bit float that the product with the scale is rounded to, if any.
  std::optional<DType> rounding;
};

} // namespace atenc::raise
