#include "runtime/core/Device.h"

#include "runtime/cpu/CpuDevice.h"
#include "support/Error.h"

namespace atenc::runtime {

void GrowingBlock::grow(Device &device, std::int64_t bytes) {
  // The old block goes first, so that the two never add up.
  *this = {};
  memory_ = device.allocate(bytes);
  bytes_ = bytes;
}

Device &Device::forTarget(std::string_view target) {
  if (target == "cpu")
    return cpu::device();
  fail(StatusCode::Unsupported, "unsupported target '", target, "': this runtime has only cpu");
}

} // namespace atenc::runtime
