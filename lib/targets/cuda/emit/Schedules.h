#pragma once

#include "lib/targets/cuda/emit/Points.h"

/// How each kind of kernel is spread over threads. Each function adds phases to its kernel.
namespace atenc::cuda {

/// The least power of two that is at least `count`, or `most` if that is less.
inline std::int64_t powerOfTwoFor(std::int64_t count, std::int64_t most) {
  return static_cast<std::int64_t>(llvm::bit_ceil<std::uint64_t>(std::clamp(count, {1}, most)));
}

/// The thread block size for a launch that has at most `threads` threads in total.
inline std::int64_t blockSizeFor(const SymInt &threads) {
  return std::max(warpSize, powerOfTwoFor(threads.range().max, usualThreads));
}

/// Adds a phase that calls `emit` for the points of `walk`, with a few groups per thread.
void addPointwisePhase(Variant &variant, const Body &body, const Walk &walk,
                       llvm::function_ref<void(Points &)> emit);

void schedulePointwise(KernelModule &kernel, const Body &body);
void scheduleSweeps(KernelModule &kernel, const Body &body);
void scheduleScatter(KernelModule &kernel, const Body &body);
void scheduleMatmul(KernelModule &kernel, const Body &body);

} // namespace atenc::cuda
