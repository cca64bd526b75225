#pragma once

#include "lib/targets/hpu/Passes.h"

namespace atenc::hpu {

/// Which loop of a kernel is vectorised. With neither option set, the program is scalar.
struct LaneChoice {
  /// Vectorise this loop of the domain; each lane then runs its own sweeps.
  std::optional<std::size_t> domainLoop;
  /// Vectorise the last loop of each sweep, which then reduces and scans across lanes.
  bool inSweeps = false;
  std::int64_t lanes = 1;
};

/// The choice that takes the fewest cycles at typical sizes.
LaneChoice chooseLanes(kernel::CallOp call, const Machine &machine);

/// The stride of `position` between lanes when `loop` is vectorised, if it is known when the job is
/// issued. `varies` tells which values differ between lanes.
std::optional<SymInt> laneStrideOf(mlir::Value position, const kernel::Loop &loop,
                                   llvm::function_ref<bool(mlir::Value)> varies);

/// Whether an expression of the kernel around `op` has the same value throughout one job.
bool isFixed(const SymInt &expression, kernel::IndexOp op);

} // namespace atenc::hpu
