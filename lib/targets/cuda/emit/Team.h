#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// The threads of a block that share the sweeps of one point: `size` of them, `stride` apart.
/// Both are powers of two. Every thread of the block must take part in `combine` and `scan`, whose
/// order of operations is fixed.
struct Team {
  std::int64_t size = 1, stride = 1;

  Int memberIn(ThreadFrame &frame) const { return frame.thread() / stride % size; }
  /// The index of this thread's team within the block.
  Int numberIn(ThreadFrame &frame) const {
    return (frame.thread() / (stride * size) * stride) + (frame.thread() % stride);
  }

  /// All-reduces each of `values`, which have one type, across the team.
  Values combine(ThreadFrame &frame, kernel::Combiner combiner, Values values) const;

  struct Scanned {
    /// The exclusive prefix for this thread, and the team's total.
    mlir::Value before, total;
  };
  llvm::SmallVector<Scanned> scan(ThreadFrame &frame, kernel::Combiner combiner,
                                  Values values) const;

private:
  std::int64_t membersInWarp() const { return std::clamp(warpSize / stride, {1}, size); }
  /// For each of `values`, its value in the last member of each of the team's warps.
  llvm::SmallVector<Values, 4> gatherFromWarps(ThreadFrame &frame, const Values &values) const;
};

} // namespace atenc::cuda
