#pragma once

#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/Team.h"

namespace atenc::cuda {

/// How a kernel with sweeps maps to threads. Each team handles one group of the domain's points.
struct SweepPlan {
  /// How a team traverses one sweep: in `steps` iterations, of `groupsEach` groups per thread.
  struct Pace {
    Walk walk;
    std::int64_t groupsEach = 1;
    SymInt steps;
  };

  Walk points;
  Team team;
  std::int64_t threads = 0;
  std::map<mlir::Operation *, Pace> paces;
  /// Whether each sweep is split across thread blocks: `chunks` of them, or one per step of a scan.
  bool isSplit = false;
  SymInt chunks = 1;

  std::int64_t teamsInBlock() const { return threads / team.size; }
  /// The thread blocks needed to give each group of points one team.
  SymInt blocks() const { return ceilDiv(points.groups(), teamsInBlock()); }
};

/// Adds a variant, through `emit`, for each plan that the kernel's sizes can call for.
void planSweeps(KernelModule &kernel, const Body &body,
                llvm::function_ref<void(Variant &, const SweepPlan &)> emit);

inline bool hasScan(kernel::SweepOp sweep) { return !sweep.getOps<kernel::ScanOp>().empty(); }

} // namespace atenc::cuda
