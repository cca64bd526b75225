#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

#include <string_view>

namespace atenc::runtime::cpu {

/// The convolution routine with this entry name (see `library::convolutionEntry`), or null.
KernelFunction findConvolutionRoutine(std::string_view entry);

} // namespace atenc::runtime::cpu
