#pragma once

#include "runtime/exec/Device.h"

namespace atenc::runtime::cpu {

/// The host's processors and memory.
Device &device();

} // namespace atenc::runtime::cpu
