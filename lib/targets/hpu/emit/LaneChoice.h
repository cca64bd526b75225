#pragma once

#include "lib/targets/hpu/Passes.h"

namespace atenc::hpu {

/// Which loop of a kernel runs in the lanes of a vector. With neither, the program is scalar.
struct LaneChoice {
  /// A loop of the domain; each lane then runs the sweeps for itself.
  std::optional<std::size_t> domainLoop;
  /// The last loop of each sweep, which then reduces and scans across the lanes.
  bool inSweeps = false;
  std::int64_t lanes = 1;
};

/// The choice that takes the fewest cycles at typical sizes.
LaneChoice chooseLanes(kernel::CallOp call, const Machine &machine);

/// The distance from lane to lane of a position, if `loop` runs in the lanes and the distance is
/// known when the job is issued. `varies` tells which values differ from lane to lane.
std::optional<SymInt> laneStrideOf(mlir::Value position, const kernel::Loop &loop,
                                   llvm::function_ref<bool(mlir::Value)> varies);

/// Whether an expression of the kernel around `op` has the same value throughout one job.
bool isFixed(const SymInt &expression, kernel::IndexOp op);

} // namespace atenc::hpu
