#pragma once

#include "lib/targets/cuda/emit/Body.h"
#include "lib/targets/cuda/emit/Team.h"

namespace atenc::cuda {

/// How the threads share a kernel that has sweeps. A team takes a group of points.
struct SweepPlan {
  /// How a team goes through one sweep: in steps in which each member takes some groups.
  struct Pace {
    Walk walk;
    std::int64_t groupsEach = 1;
    SymInt steps;
  };

  Walk points;
  Team team;
  std::int64_t threads = 0;
  std::map<mlir::Operation *, Pace> paces;
  /// Whether many blocks share each sweep: `chunks` of them, or for a scan, one for each step.
  bool isSplit = false;
  SymInt chunks = 1;

  std::int64_t teamsInBlock() const { return threads / team.size; }
  /// That it takes to give each group of points one team.
  SymInt blocks() const { return ceilDiv(points.groups(), teamsInBlock()); }
};

/// Adds a variant, through `emit`, for each plan that the kernel's sizes can call for.
void planSweeps(KernelModule &kernel, const Body &body,
                llvm::function_ref<void(Variant &, const SweepPlan &)> emit);

inline bool hasScan(kernel::SweepOp sweep) { return !sweep.getOps<kernel::ScanOp>().empty(); }

} // namespace atenc::cuda
