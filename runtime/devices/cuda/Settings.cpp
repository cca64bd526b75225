#include "runtime/devices/cuda/Settings.h"

#include "runtime/base/Error.h"

#include <charconv>
#include <cstdlib>

namespace atenc::runtime::cuda {

std::int64_t setting(const char *name, std::int64_t otherwise, std::int64_t min, std::int64_t max) {
  const char *variable = std::getenv(name);
  std::string_view text = variable ? variable : "";
  if (text.empty())
    return otherwise;
  std::int64_t value = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || value < min || value > max)
    fail(StatusCode::InvalidArgument, "expects ", name, " to be a number from ", min, " to ", max,
         ", but it is '", text, "'");
  return value;
}

} // namespace atenc::runtime::cuda
