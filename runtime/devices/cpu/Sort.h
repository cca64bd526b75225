#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The routine that `library::sortEntry` names so, or null.
KernelFunction findSortRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
