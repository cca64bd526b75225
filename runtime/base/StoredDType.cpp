#include "runtime/base/StoredDType.h"

#include "runtime/base/Error.h"

namespace atenc {

Tensor asStored(const Tensor &tensor) {
  std::vector<std::int64_t> shape = tensor.shape(), strides = tensor.strides();
  if (isComplex(tensor.dtype())) {
    for (std::size_t dim = 0; dim < shape.size(); ++dim)
      strides[dim] = shape[dim] > 1 && tensor.numel() > 0 ? 2 * strides[dim] : 2;
    shape.push_back(2);
    strides.push_back(1);
  }
  return orThrow(Tensor::view(tensor.data(), storedDType(tensor.dtype()), shape, strides,
                              tensor.owner(), tensor.memory()));
}

Tensor fromStored(const Tensor &stored, DType dtype) {
  std::vector<std::int64_t> shape = stored.shape(), strides = stored.strides();
  if (isComplex(dtype)) {
    shape.pop_back();
    strides.pop_back();
    for (std::int64_t &stride : strides)
      stride /= 2;
  }
  return orThrow(
      Tensor::view(stored.data(), dtype, shape, strides, stored.owner(), stored.memory()));
}

} // namespace atenc
