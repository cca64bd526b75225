#pragma once

#include "dialects/kernel/Kernel.h"
#include "runtime/program/Program.h"

namespace atenc::cpu {

/// The call of the runtime's routine, which is entry number `entry`, but for its buffers.
runtime::Launch attentionLaunch(kernel::AttentionOp attention, std::size_t entry);

} // namespace atenc::cpu
