#pragma once

#include "dialects/aten/Scope.h"
#include "passes/decompose/UpdatedMemory.h"

namespace atenc::aten {

/// The formulas of `slice_scatter` and `select_scatter` compute every element, which is best where
/// they fuse. This makes them scatters where the tensor is in memory anyway, so that they can be
/// written in place: in a mutated input or buffer, and in a long series of updates.
class SliceUpdates {
public:
  SliceUpdates(mlir::func::FuncOp function, const UpdatedMemory &memory, FunctionState &state);

  /// Replaces `op` with primitives and returns true, if it is such an update. All ops before it
  /// must be primitives. Throws `Error`.
  bool scatter(mlir::Operation *op);

private:
  struct Slice;

  Expr scatterSource(const Slice &slice, const Expr &source);
  /// For `x[0][i] = v`, whose source is a scatter into the same slice: one scatter into the whole.
  Expr mergeInnerScatter(const Slice &slice, mlir::Value source);

  const UpdatedMemory &memory_;
  FunctionState &state_;
  /// Updates of a tensor that has too many to fuse.
  llvm::DenseSet<mlir::Operation *> inLongSeries_;
  /// The scatters built here, whose indices are in range without a check.
  llvm::DenseSet<mlir::Operation *> inRange_;
};

} // namespace atenc::aten
