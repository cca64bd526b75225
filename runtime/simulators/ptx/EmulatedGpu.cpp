#include "runtime/simulators/ptx/EmulatedGpu.h"

#include "runtime/simulators/ptx/Emulator.h"

namespace atenc::runtime::cuda {

CudaDevice &emulatedGpu() {
  // Never destroyed, since an executable with static storage may be destroyed later.
  static auto *device = new CudaDevice(emulator::platform());
  return *device;
}

extern "C" const DeviceRegistration atencEmulatedCudaDevice("cuda-emu", []() -> Device & {
  return emulatedGpu();
});

} // namespace atenc::runtime::cuda
