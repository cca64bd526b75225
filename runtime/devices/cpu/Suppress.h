#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The form of `library::suppressRoutine` with this entry, or null.
KernelFunction findSuppressRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
