#include "runtime/exec/Device.h"

#include "runtime/base/Error.h"
#include "runtime/devices/cpu/CpuDevice.h"
#include "runtime/devices/cuda/CudaDevice.h"
#include "runtime/simulators/hpu/HpuDevice.h"

namespace atenc::runtime {

void Queue::expectResident(const Tensor &, const std::string &name) {
  fail(StatusCode::InvalidArgument, "expects input '", name,
       "' to be on the host, since the program is not for CUDA, but it is on a CUDA device");
}

void Queue::copy(const Tensor &, const Tensor &) {
  fail(StatusCode::Internal, "internal error: this device takes no resident inputs");
}

Workspace::Workspace(Device &device) : queue(device.createQueue()) {}

Device &Device::forTarget(std::string_view target) {
  if (target == "cpu")
    return cpu::device();
  if (target == "cuda")
    return cuda::gpu();
  if (target == "cuda-emu")
    return cuda::emulatedGpu();
  if (target == "hpu-sim")
    return hpu::device();
  fail(StatusCode::Unsupported, "unsupported target '", target, "': this runtime does not have it");
}

} // namespace atenc::runtime
