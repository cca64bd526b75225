#pragma once

#include "dialects/kernel/analysis/Contraction.h"
#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// Adds the phases that use cuBLASLt, and returns true, if it can compute the matmul.
bool scheduleLibraryMatmul(KernelModule &kernel, const Body &body,
                           const kernel::Contraction &shape);

} // namespace atenc::cuda
