#pragma once

#include "lib/targets/Target.h"

namespace atenc::cpu {

/// Generates code for this machine.
std::unique_ptr<compiler::Target> createTarget();

} // namespace atenc::cpu
