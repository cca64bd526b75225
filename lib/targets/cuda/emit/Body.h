#pragma once

#include "dialects/kernel/analysis/Dependence.h"
#include "lib/targets/cuda/emit/Assumptions.h"

namespace atenc::cuda {

using kernel::Access;
using kernel::Accesses;
using kernel::accessesIn;
using kernel::withLast;

/// A traversal of a loop nest in groups: vectors of `width` consecutive innermost iterations.
struct Walk {
  kernel::Loops loops;
  std::int64_t width = 1;

  /// The number of groups along each loop. The last group of a row may be partial.
  Shape extents() const;
  SymInt groups() const { return numel(extents()); }
};

/// A kernel's body, with the analyses that the schedules need.
class Body {
public:
  explicit Body(kernel::CallOp call);

  kernel::CallOp call() const { return call_; }
  mlir::Block &block() const { return *call().getBody(); }
  const kernel::Loops &domain() const { return domain_; }

  bool varies(mlir::Operation *op, const kernel::Loop &loop) const {
    return op && dependence_.varies(op, loop.name);
  }
  /// The stride of `access` along `loop`; empty if it has no fixed stride.
  std::optional<SymInt> strideOf(const Access &access, const kernel::Loop &loop) const;
  /// The position of `access` at iteration 0 of `loop`, if it is contiguous along that loop.
  std::optional<SymInt> startOfRun(const Access &access, const kernel::Loop &loop) const;

  /// Picks the widest group, up to one vector instruction, for which most of `accesses` vectorise.
  Walk walkOver(const kernel::Loops &loops, llvm::ArrayRef<Access> accesses,
                const Assumptions &assumptions) const;
  /// A score of how well `accesses` coalesce if adjacent threads step along `loop`.
  std::int64_t coalescingAlong(const kernel::Loop &loop, llvm::ArrayRef<Access> accesses) const;

  /// How many points one thread may unroll within the budgets for code size and registers.
  std::int64_t mostPointsAtOnce() const { return mostPointsAtOnce_; }
  /// Always speculates on alignment. 32-bit indices are worth a second variant only with divisions.
  Assumptions::Speculation speculation() const;

private:
  kernel::CallOp call_;
  kernel::Loops domain_;
  kernel::Dependence dependence_;
  std::int64_t mostPointsAtOnce_ = 1;
};

} // namespace atenc::cuda
