#include "atenc/Tensor.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StridedCopy.h"

#include <algorithm>
#include <numeric>

namespace atenc {
namespace {

using runtime::listOf;
using runtime::Sizes;

bool hasNegative(Sizes values) {
  return std::ranges::any_of(values, [](std::int64_t value) { return value < 0; });
}

/// After this, no product of sizes overflows.
void checkShape(Sizes shape) {
  if (hasNegative(shape))
    fail(StatusCode::InvalidArgument, "expects no negative size, but the shape is ", listOf(shape));
  std::int64_t count = 1;
  for (std::int64_t size : shape)
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count))
      fail(StatusCode::OutOfMemory, "out of memory: a tensor of shape ", listOf(shape),
           " is larger than any address space");
}

std::vector<std::int64_t> rowMajor(Sizes shape) {
  std::vector<std::int64_t> strides(shape.size());
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    strides[dim] = stride;
    stride *= std::max<std::int64_t>(shape[dim], 1);
  }
  return strides;
}

} // namespace

Result<Tensor> Tensor::empty(DType dtype, std::vector<std::int64_t> shape) {
  return guarded([&] {
    checkShape(shape);
    Tensor tensor;
    tensor.dtype_ = dtype;
    tensor.strides_ = rowMajor(shape);
    tensor.owner_ = runtime::allocateHost(runtime::spanBytes(dtype, shape, tensor.strides_));
    tensor.data_ = tensor.owner_.get();
    tensor.shape_ = std::move(shape);
    return tensor;
  });
}

Result<Tensor> Tensor::view(void *data, DType dtype, std::vector<std::int64_t> shape,
                            std::vector<std::int64_t> strides, std::shared_ptr<void> owner,
                            Memory memory) {
  return guarded([&] {
    checkShape(shape);
    if (strides.empty())
      strides = rowMajor(shape);
    if (strides.size() != shape.size() || hasNegative(strides))
      fail(StatusCode::InvalidArgument, "expects a stride of 0 or more for each dimension of ",
           listOf(shape), ", but the strides are ", listOf(strides));
    if (runtime::spanBytes(dtype, shape, strides) > 0 && !data)
      fail(StatusCode::InvalidArgument, "expects memory for a tensor of shape ", listOf(shape),
           ", but the pointer is null");
    Tensor tensor;
    tensor.data_ = data;
    tensor.memory_ = memory;
    tensor.dtype_ = dtype;
    tensor.shape_ = std::move(shape);
    tensor.strides_ = std::move(strides);
    tensor.owner_ = std::move(owner);
    return tensor;
  });
}

std::int64_t Tensor::numel() const {
  return std::accumulate(shape_.begin(), shape_.end(), std::int64_t{1}, std::multiplies<>());
}

bool Tensor::isContiguous() const {
  std::int64_t stride = 1;
  for (std::size_t dim = shape_.size(); dim-- > 0;) {
    if (shape_[dim] != 1 && strides_[dim] != stride)
      return numel() == 0;
    stride *= shape_[dim];
  }
  return true;
}

Result<Tensor> Tensor::contiguous() const {
  if (isContiguous())
    return *this;
  return guarded([&] {
    if (memory_ != Memory::Host)
      fail(StatusCode::InvalidArgument,
           "expects a tensor on the host to make contiguous, but it is on a CUDA device");
    Tensor copy = orThrow(empty(dtype_, shape_));
    runtime::copyStrided(*this, copy);
    return copy;
  });
}

} // namespace atenc
