#pragma once

#include "runtime/core/Device.h"

namespace atenc::runtime::cpu {

/// The host's processors and memory.
Device &device();

} // namespace atenc::runtime::cpu
