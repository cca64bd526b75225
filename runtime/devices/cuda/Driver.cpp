#include "runtime/devices/cuda/Driver.h"

#include "runtime/base/Error.h"

#include <dlfcn.h>

namespace atenc::runtime::cuda {

Driver loadDriver(const std::string &library) {
  // Never closed: the driver starts threads.
  void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    fail(StatusCode::InvalidArgument,
         "the cuda target needs the NVIDIA driver, but there is none (", dlerror(),
         "); the cuda-emu target runs without one");
  Driver driver;
  const char *missing = nullptr;
#define ATENC_LOAD(member, name, suffix, ...)                                                      \
  driver.member = reinterpret_cast<decltype(driver.member)>(dlsym(handle, #name suffix));          \
  missing = driver.member ? missing : #name suffix;
  ATENC_CUDA_DRIVER_FUNCTIONS(ATENC_LOAD)
#undef ATENC_LOAD
  if (!missing)
    return driver;
  if (driver.driverGetVersion)
    checkVersion(driver);
  fail(StatusCode::InvalidArgument, "the NVIDIA driver ", library, " lacks the function ", missing);
}

void checkVersion(const Driver &driver) {
  int version = 0;
  if (driver.driverGetVersion(&version) == Outcome::Success && version < minDriverVersion)
    fail(StatusCode::InvalidArgument, "the NVIDIA driver is too old: expects one for CUDA ",
         minDriverVersion / 1000, ".0 or later, but it is for ", version / 1000, ".",
         version % 1000 / 10);
}

} // namespace atenc::runtime::cuda
