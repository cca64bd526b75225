#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

/// The GPU's routine for `#kernel.attention`: flash attention, which stores no scores.
namespace atenc::cuda {

/// Longer rows of a head would not fit in registers and shared memory.
inline constexpr std::int64_t maxAttentionRowBytes = 512;

/// Throws `Error`.
void scheduleAttention(KernelModule &kernel, kernel::LibraryCallOp call);

} // namespace atenc::cuda
