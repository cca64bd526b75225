#include "runtime/exec/Device.h"

#include "runtime/base/Error.h"

#include <map>

namespace atenc::runtime {

void Queue::expectResident(const Tensor &, const std::string &name) {
  fail(StatusCode::InvalidArgument, "expects input '", name,
       "' to be on the host, since the program is not for CUDA, but it is on a CUDA device");
}

void Queue::copy(const Tensor &, const Tensor &) {
  fail(StatusCode::Internal, "internal error: this device takes no resident inputs");
}

Workspace::Workspace(Device &device) : queue(device.createQueue()) {}

static auto &registry() {
  // Never destroyed, since a program may be loaded while the process exits.
  static auto *devices = new std::map<std::string, Device &(*)(), std::less<>>;
  return *devices;
}

DeviceRegistration::DeviceRegistration(const char *target, Device &(*get)()) noexcept {
  registry().try_emplace(target, get);
}

Device &Device::forTarget(std::string_view target) {
  if (auto found = registry().find(target); found != registry().end())
    return found->second();
  std::string known;
  for (const std::string &name : targets())
    known += concat(known.empty() ? "" : ", ", name);
  fail(StatusCode::Unsupported, "unsupported target '", target,
       "': this runtime does not have it, only ", known);
}

std::vector<std::string> Device::targets() {
  std::vector<std::string> names;
  for (const auto &[name, get] : registry())
    names.push_back(name);
  return names;
}

} // namespace atenc::runtime
