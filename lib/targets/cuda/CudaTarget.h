#pragma once

#include "lib/targets/Target.h"

namespace atenc::cuda {

/// Emits PTX, with a thread for each point of a kernel. It cannot make an executable.
std::unique_ptr<compiler::Target> createTarget();

} // namespace atenc::cuda
