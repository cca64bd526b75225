#pragma once

#include "atenc/DType.h"
#include "atenc/Status.h"

#include <cstdint>
#include <memory>
#include <vector>

namespace atenc {

/// A strided view of host memory. Copies share the memory, as copies of a `std::span` do.
class Tensor {
public:
  /// A row-major tensor that owns its memory, which is not initialised.
  static Result<Tensor> empty(DType dtype, std::vector<std::int64_t> shape);

  /// A view of the caller's memory; `data` is the first element. Strides count elements, may not
  /// be negative, and are row-major if left empty. The tensor and its copies keep `owner` alive;
  /// without one, the memory must outlive them.
  static Result<Tensor> view(void *data, DType dtype, std::vector<std::int64_t> shape,
                             std::vector<std::int64_t> strides = {},
                             std::shared_ptr<void> owner = nullptr);

  DType dtype() const { return dtype_; }
  const std::vector<std::int64_t> &shape() const { return shape_; }
  const std::vector<std::int64_t> &strides() const { return strides_; }
  std::int64_t numel() const;
  bool isContiguous() const;

  /// This tensor if it is row-major, or else a row-major copy.
  Result<Tensor> contiguous() const;

  /// The first element. `T` must be the C++ type of the dtype.
  template <typename T = void>
  T *data() const {
    return static_cast<T *>(data_);
  }
  const std::shared_ptr<void> &owner() const { return owner_; }

private:
  Tensor() = default;

  void *data_ = nullptr;
  DType dtype_ = DType::F32;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
  std::shared_ptr<void> owner_;
};

} // namespace atenc
