#pragma once

#include "lib/targets/Target.h"

namespace atenc::cpu {

/// Generates code for this machine.
std::unique_ptr<compiler::Target> createTarget();

/// The same, unless `ATENC_CPU` names a CPU whose code cannot run here.
std::unique_ptr<compiler::Target> createRunnableTarget();

} // namespace atenc::cpu
