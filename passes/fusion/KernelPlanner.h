#pragma once

#include "passes/fusion/KernelWalk.h"

namespace atenc::fusion {

/// All that is decided about one kernel before any of its IR is built.
struct KernelPlan {
  mlir::Operation *root = nullptr;
  /// The ops that the kernel computes rather than loads.
  Group group;
  LoopNest nest;
  /// The loops of the domain that run inside reductions and scans.
  kernel::Loops inner;
};

/// Decides the kernel that computes `root`. Each op that does not fit in it is marked as stored in
/// `plan`, and so gets a kernel of its own later.
KernelPlan planKernel(mlir::Operation *root, FusionPlan &plan);

} // namespace atenc::fusion
