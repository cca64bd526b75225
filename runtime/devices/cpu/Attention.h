#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

namespace atenc::runtime::cpu {

/// The implementation of `library::attentionEntry` for the widest vectors that this CPU has.
KernelFunction attentionRoutine();

} // namespace atenc::runtime::cpu
