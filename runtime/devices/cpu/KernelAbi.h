#pragma once

#include <cstdint>

namespace atenc::runtime::cpu {

/// The first check that failed in a call. A kernel skips the bad access and carries on.
struct KernelFailure {
  /// 0 if no check failed, or else 1 plus the index in `Launch::checks`.
  std::int64_t check = 0;
  std::int64_t value = 0;
  std::int64_t bound = 0;
};

/// Runs the tasks from `begin` up to `end` of one phase; the range is never empty. The results do
/// not depend on how the tasks are split between calls.
using KernelFunction = void (*)(void *const *buffers, const std::int64_t *sizes, std::int64_t begin,
                                std::int64_t end, void *sharedScratch, void *threadScratch,
                                KernelFailure *failure);

} // namespace atenc::runtime::cpu
