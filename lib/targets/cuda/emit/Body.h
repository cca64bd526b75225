#pragma once

#include "dialects/kernel/analysis/Dependence.h"
#include "lib/targets/cuda/emit/Assumptions.h"

namespace atenc::cuda {

using kernel::Access;
using kernel::Accesses;
using kernel::accessesIn;
using kernel::withLast;

/// An order in which to visit the points of some loops: in groups of `width` steps of the last.
struct Walk {
  kernel::Loops loops;
  std::int64_t width = 1;

  /// The groups along each loop. The last group of a row may be short.
  Shape extents() const;
  SymInt groups() const { return numel(extents()); }
};

/// A kernel's ops, and what schedules ask about them.
class Body {
public:
  explicit Body(kernel::CallOp call);

  kernel::CallOp call() const { return call_; }
  mlir::Block &block() const { return *call().getBody(); }
  const kernel::Loops &domain() const { return domain_; }

  bool varies(mlir::Operation *op, const kernel::Loop &loop) const {
    return op && dependence_.varies(op, loop.name);
  }
  /// How far `access` moves for one step of `loop`; empty if that is not a fixed amount.
  std::optional<SymInt> strideOf(const Access &access, const kernel::Loop &loop) const;
  /// If `access` is contiguous along `loop`: where it is at the loop's first step.
  std::optional<SymInt> startOfRun(const Access &access, const kernel::Loop &loop) const;

  /// In groups as wide as one instruction can move, if most of `accesses` allow that.
  Walk walkOver(const kernel::Loops &loops, llvm::ArrayRef<Access> accesses,
                const Assumptions &assumptions) const;
  /// How well neighbouring threads share memory transactions if they step along `loop`.
  std::int64_t coalescingAlong(const kernel::Loop &loop, llvm::ArrayRef<Access> accesses) const;

  /// How many points a thread may work on at once, before its code or its registers run over.
  std::int64_t mostPointsAtOnce() const { return mostPointsAtOnce_; }
  /// Alignment always pays. 32-bit indices pay for a second variant where there are divisions.
  Assumptions::Speculation speculation() const;

private:
  kernel::CallOp call_;
  kernel::Loops domain_;
  kernel::Dependence dependence_;
  std::int64_t mostPointsAtOnce_ = 1;
};

} // namespace atenc::cuda
