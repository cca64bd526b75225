#pragma once

#include "atenc/Tensor.h"

/// No kernel sees a complex number, or an unsigned integer wider than a byte. A complex tensor is
/// stored as reals with one more dimension, of size 2, and an unsigned one as signed integers with
/// the same bits.
namespace atenc {

constexpr bool isWideUnsigned(DType dtype) { return dtype >= DType::U16 && dtype <= DType::U64; }

constexpr DType storedDType(DType dtype) {
  constexpr std::array twins{DType::I16, DType::I32, DType::I64};
  return isWideUnsigned(dtype) ? twins[static_cast<int>(dtype) - static_cast<int>(DType::U16)]
                               : realDType(dtype);
}

/// A view of `tensor` as it is stored. Throws `Error`.
Tensor asStored(const Tensor &tensor);
/// The reverse of `asStored`.
Tensor fromStored(const Tensor &stored, DType dtype);

} // namespace atenc
