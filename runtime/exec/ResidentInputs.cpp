// The interpreter's handling of inputs that the caller has on the device already.

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/exec/Interpreter.h"

namespace atenc::runtime {
namespace {

/// Device kernels use 128-bit loads and stores.
constexpr std::int64_t residentAlignment = 16;

Tensor tensorLike(const Tensor &like, std::vector<std::int64_t> strides,
                  const std::shared_ptr<void> &block, Memory memory) {
  return orThrow(
      Tensor::view(block.get(), like.dtype(), like.shape(), std::move(strides), block, memory));
}

} // namespace

void *Interpreter::placeResident(std::size_t input, const Tensor &given) {
  std::optional<Tensor> &copy = staged_[input];
  if (copy)
    return copy->data();
  if (!plan_.entry.inputs[input].onDevice) {
    Allocation fetched = download(given.data(), std::ssize(memoryOf(given)));
    wait();
    Tensor onHost = tensorLike(given, given.strides(), fetched.memory, Memory::Host);
    copy = plan_.signature.stage(input, onHost, values_).value_or(onHost);
    return copy->data();
  }
  auto strides = plan_.signature.stagingStrides(input, given, residentAlignment, values_);
  if (!strides)
    return given.data();
  std::int64_t bytes = spanBytes(given.dtype(), given.shape(), *strides);
  copy = tensorLike(given, *strides, device_->queue->allocate(bytes), given.memory());
  device_->queue->copy(given, *copy);
  return copy->data();
}

void Interpreter::writeBackResident(const Tensor &copy, const Tensor &given) {
  Tensor onDevice = copy;
  if (copy.memory() == Memory::Host)
    onDevice = tensorLike(copy, copy.strides(),
                          upload(copy.data(), std::ssize(memoryOf(copy))).memory, given.memory());
  device_->queue->copy(onDevice, given);
  wait();
}

} // namespace atenc::runtime
