#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The routine of `library::FourierSizes` with this entry, or null.
KernelFunction findFourierRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
