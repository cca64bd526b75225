#pragma once

#include "lib/compiler/Target.h"

namespace atenc::cuda {

/// Compiles kernels to PTX for sm_80 and later, whether a GPU or the emulator is to run it.
std::unique_ptr<compiler::Target> createTarget();

} // namespace atenc::cuda
