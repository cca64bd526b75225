#pragma once

#include "runtime/exec/Device.h"

namespace atenc::runtime::cpu {

/// Whether this processor has all the features that `code` may use.
bool runsHere(const Code &code);

/// Throws `Error`, which names those that it lacks.
void requireFeatures(const Code &code);

/// Loads a shared object from memory; each entry is a `KernelFunction`. Throws `Error`, also if the
/// code needs a feature that this processor lacks.
LoadedCode loadImage(const Code &code);

} // namespace atenc::runtime::cpu
