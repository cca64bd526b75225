#pragma once

#include "atenc/DType.h"
#include "atenc/Status.h"

#include <cstdint>
#include <memory>
#include <vector>

namespace atenc {

/// Where a tensor's elements are. To a program for `cuda-emu`, `Cuda` is the emulator's memory.
enum class Memory : std::uint8_t { Host, Cuda };

/// A strided view of memory. Copies share the memory, as copies of a `std::span` do.
class Tensor {
public:
  /// A row-major tensor that owns its host memory, which is not initialised.
  static Result<Tensor> empty(DType dtype, std::vector<std::int64_t> shape);

  /// A view of the caller's memory; `data` is the first element. Strides count elements, may not
  /// be negative, and are row-major if left empty. The tensor and its copies keep `owner` alive;
  /// without one, the memory must outlive them.
  static Result<Tensor> view(void *data, DType dtype, std::vector<std::int64_t> shape,
                             std::vector<std::int64_t> strides = {},
                             std::shared_ptr<void> owner = nullptr, Memory memory = Memory::Host);

  DType dtype() const { return dtype_; }
  Memory memory() const { return memory_; }
  const std::vector<std::int64_t> &shape() const { return shape_; }
  const std::vector<std::int64_t> &strides() const { return strides_; }
  std::int64_t numel() const;
  bool isContiguous() const;

  /// This tensor if it is row-major, or else a row-major copy, for which it must be on the host.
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
  Memory memory_ = Memory::Host;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
  std::shared_ptr<void> owner_;
};

} // namespace atenc
