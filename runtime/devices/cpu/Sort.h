#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The sort routine with this entry name (see `library::sortEntry`), or null.
KernelFunction findSortRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
