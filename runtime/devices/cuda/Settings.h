#pragma once

#include <cstdint>

namespace atenc::runtime::cuda {

/// The number in the environment variable `name`, or `otherwise` if that is unset or empty. Throws
/// `Error` unless it is from `min` to `max`.
std::int64_t setting(const char *name, std::int64_t otherwise, std::int64_t min, std::int64_t max);

} // namespace atenc::runtime::cuda
