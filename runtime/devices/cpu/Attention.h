#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The attention routine of that name, for the widest vectors that this CPU has; or null.
KernelFunction findAttentionRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
