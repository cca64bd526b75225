#pragma once

#include "runtime/devices/cpu/KernelAbi.h"

namespace atenc::runtime::cpu {

/// The routine of `library::attentionEntry`, in the widest vectors that this processor has.
KernelFunction attentionRoutine();

} // namespace atenc::runtime::cpu
