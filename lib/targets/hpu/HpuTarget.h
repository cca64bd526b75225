#pragma once

#include "lib/compiler/Target.h"

namespace atenc::hpu {

/// For the machine that a JSON file describes, or the default one if the path is empty.
std::unique_ptr<compiler::Target> createTarget(const std::filesystem::path &machine);

} // namespace atenc::hpu
