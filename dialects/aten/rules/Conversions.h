#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The dimensions from the outermost in memory to the innermost, in the memory format "contiguous",
/// "channels_last" or "channels_last_3d". Empty for no format, and for "preserve".
std::optional<Dims> dimOrderOf(const std::optional<std::string> &format, std::int64_t rank);

} // namespace atenc::aten
