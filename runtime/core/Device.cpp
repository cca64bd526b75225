#include "runtime/core/Device.h"

#include "runtime/cpu/CpuDevice.h"
#include "support/Error.h"

namespace atenc::runtime {

Workspace::Workspace(Device &device) : queue(device.createQueue()) {}

Device &Device::forTarget(std::string_view target) {
  if (target == "cpu")
    return cpu::device();
  fail(StatusCode::Unsupported, "unsupported target '", target, "': this runtime has only cpu");
}

} // namespace atenc::runtime
