#pragma once

#include "dialects/kernel/analysis/Dependence.h"

namespace atenc::cpu {

using kernel::isCostly;

/// Adds what follows for a CPU's vectors.
class Dependence : public kernel::Dependence {
public:
  using kernel::Dependence::Dependence;

  /// How many vectors one step of `loop` should take through these ops. Several hide the latency of
  /// an accumulator or a polynomial, but only multiply code that goes lane by lane or is long.
  std::int64_t vectorsPerStep(llvm::ArrayRef<mlir::Operation *> ops, llvm::StringRef loop) const;
  std::int64_t vectorsPerStep(mlir::Block &block, llvm::StringRef loop) const;
};

} // namespace atenc::cpu
