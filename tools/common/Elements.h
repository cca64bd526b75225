#pragma once

#include "atenc/Tensor.h"

#include <string>

/// Reading and writing the elements of a tensor of any dtype. Functions throw `Error`.
namespace atenc::tools {

/// A tensor's elements in row-major order. It views a row-major tensor, and copies any other. A
/// complex number counts as two elements, along a last dimension.
class Elements {
public:
  explicit Elements(const Tensor &tensor);

  const Tensor &tensor() const { return dense_; }
  std::int64_t size() const { return size_; }

  /// Of a bool or an integer dtype.
  std::int64_t integer(std::int64_t i) const;
  double real(std::int64_t i) const;
  /// Each converts as a C++ cast does. For an integer dtype, a real must lie in the range of i64.
  void setInteger(std::int64_t i, std::int64_t value) const;
  void setReal(std::int64_t i, double value) const;

  /// A float has six digits, unless `isExact`.
  std::string text(std::int64_t i, bool isExact = false) const;
  /// Such as `[1, 2]`.
  std::string indexOf(std::int64_t i) const;

private:
  Tensor dense_;
  std::int64_t size_;
};

/// Such as `f32[2, 3]`.
std::string typeOf(const Tensor &tensor);

/// Converts to `dtype`, keeping the dimension order in memory. A float may be rounded to another
/// finite float. Any other value must convert exactly, or this throws and names the first that does
/// not.
Tensor convert(const Tensor &tensor, DType dtype);

} // namespace atenc::tools
