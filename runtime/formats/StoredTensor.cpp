#include "runtime/formats/StoredTensor.h"

#include "runtime/base/InputLimits.h"
#include "runtime/base/Memory.h"
#include "runtime/base/StridedCopy.h"

#include <utility>

namespace atenc::runtime {

Tensor denseTensorIn(const Blob &data, DType dtype, std::vector<std::int64_t> shape) {
  limits::expectAtMost(limits::rank, "dimensions in a tensor", shape.size());
  // An empty blob may have no address.
  static std::byte nothing;
  Tensor tensor = orThrow(Tensor::view(data.bytes.empty() ? &nothing : data.bytes.data(), dtype,
                                       std::move(shape), {}, data.owner));
  if (memoryOf(tensor).size() != data.bytes.size())
    fail(StatusCode::InvalidArgument, "expects ", memoryOf(tensor).size(), " bytes for ",
         nameOf(dtype), listOf(tensor.shape()), ", but there are ", data.bytes.size());
  if (reinterpret_cast<std::uintptr_t>(tensor.data()) % bytesOf(dtype) == 0)
    return tensor;
  Tensor copy = orThrow(Tensor::empty(dtype, tensor.shape()));
  copyStrided(tensor, copy);
  return copy;
}

Tensor viewOfStorage(const Blob &storage, DType dtype, std::vector<std::int64_t> shape,
                     std::vector<std::int64_t> strides, std::int64_t offset) {
  limits::expectAtMost(limits::rank, "dimensions in a tensor", shape.size());
  // Validate the layout first, since `spanBytes` needs one that `Tensor` accepts.
  std::byte placeholder{};
  Result<Tensor> layout = Tensor::view(&placeholder, dtype, shape, strides);
  if (!layout || strides.size() != shape.size())
    fail(StatusCode::InvalidModel, "the file is damaged: a tensor cannot have shape ",
         listOf(shape), " and strides ", listOf(strides));
  std::int64_t count = spanBytes(dtype, shape, strides) / bytesOf(dtype);
  std::int64_t capacity = std::ssize(storage.bytes) / bytesOf(dtype);
  if (count == 0)
    offset = 0;
  if (offset < 0 || offset > capacity - count)
    fail(StatusCode::InvalidModel, "the file is damaged: a tensor spans ", count,
         " elements from offset ", offset, ", but its storage has ", capacity);
  return orThrow(Tensor::view(storage.bytes.data() + (offset * bytesOf(dtype)), dtype,
                              std::move(shape), std::move(strides), storage.owner));
}

} // namespace atenc::runtime
