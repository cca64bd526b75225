#pragma once

#include "atenc/Tensor.h"
#include "runtime/base/Error.h"
#include "runtime/base/Files.h"

#include <functional>
#include <string>
#include <vector>

/// What the readers of tensor files share. Functions throw `Error`.
namespace atenc::runtime {

/// A lazily read tensor in a file. An unused one is never read, so it may be of any size or dtype.
struct StoredTensor {
  std::string name;
  /// Returns a tensor that owns its memory.
  std::function<Tensor()> read;
};
using StoredTensors = std::vector<StoredTensor>;

/// The row-major tensor that fills `data`: a view, or a copy if that would not be aligned.
Tensor denseTensorIn(const Blob &data, DType dtype, std::vector<std::int64_t> shape);

/// A view of `storage`, from `offset` elements into it, that is checked to lie inside it.
Tensor viewOfStorage(const Blob &storage, DType dtype, std::vector<std::int64_t> shape,
                     std::vector<std::int64_t> strides, std::int64_t offset);

template <typename T>
Tensor scalarTensor(DType dtype, T value) {
  Tensor tensor = orThrow(Tensor::empty(dtype, {}));
  *tensor.data<T>() = value;
  return tensor;
}

} // namespace atenc::runtime
