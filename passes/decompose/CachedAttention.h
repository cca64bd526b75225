#pragma once

#include "dialects/aten/Scope.h"
#include "passes/decompose/UpdatedMemory.h"

namespace atenc::aten {

/// For a target without an attention routine: makes masked attention over a large cache cost what
/// is filled. It cuts the keys off after the last that the mask shows, and makes the heads that
/// share a key head into rows of one matmul.
class CachedAttention {
public:
  CachedAttention(const UpdatedMemory &memory, FunctionState &state)
      : memory_(memory), state_(state) {}

  /// Replaces `op` with primitives and returns true, if it is such attention. All ops before it
  /// must be primitives. Throws `Error`.
  bool trim(mlir::Operation *op);

private:
  SymInt shownKeysOf(const Expr &mask);

  const UpdatedMemory &memory_;
  FunctionState &state_;
  /// By mask. The layers of a model share one, and so the host waits for the device only once.
  llvm::DenseMap<mlir::Value, SymInt> shownKeys_;
};

} // namespace atenc::aten
