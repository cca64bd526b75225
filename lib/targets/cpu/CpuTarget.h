#pragma once

#include "lib/compiler/Target.h"

namespace atenc::cpu {

/// Generates code for the processor that `CompileOptions::cpu` names.
std::unique_ptr<compiler::Target> createTarget(std::string_view cpu);

/// The same, or for this machine if that code cannot run here.
std::unique_ptr<compiler::Target> createRunnableTarget(std::string_view cpu);

} // namespace atenc::cpu
