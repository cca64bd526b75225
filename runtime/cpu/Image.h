#pragma once

#include "runtime/core/Device.h"

namespace atenc::runtime::cpu {

/// Loads a shared object from memory; each entry is a `KernelFunction`. Throws `Error`, also if the
/// code needs a feature that this processor lacks.
LoadedCode loadImage(const Code &code);

} // namespace atenc::runtime::cpu
