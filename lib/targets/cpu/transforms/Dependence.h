#pragma once

#include "dialects/kernel/analysis/Dependence.h"

namespace atenc::cpu {

using kernel::isCostly;

/// Extends `kernel::Dependence` with the CPU's choice of unroll factor.
class Dependence : public kernel::Dependence {
public:
  using kernel::Dependence::Dependence;

  /// How many vectors to process per iteration of `loop`. Unrolling hides the latency of an
  /// accumulator or a polynomial, but only bloats a body that is scalarised or already long.
  std::int64_t vectorsPerStep(llvm::ArrayRef<mlir::Operation *> ops, llvm::StringRef loop) const;
  std::int64_t vectorsPerStep(mlir::Block &block, llvm::StringRef loop) const;
};

} // namespace atenc::cpu
