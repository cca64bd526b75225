#pragma once

#include "runtime/exec/Device.h"

namespace atenc::runtime::hpu {

/// The simulated HPU. All programs of the process share its memory.
Device &device();

} // namespace atenc::runtime::hpu
