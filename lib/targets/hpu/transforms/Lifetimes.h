#pragma once

#include "dialects/hpu/Hpu.h"

namespace atenc::hpu {

/// A recipe's stages: its top-level jobs and loops, the units of memory planning and ordering.
llvm::SmallVector<mlir::Operation *> stagesOf(RecipeOp recipe);

/// The jobs in and under `op`.
llvm::SmallVector<mlir::Operation *> jobsIn(mlir::Operation *op);

/// The first and the last stage that use a buffer, by their positions.
struct Lifetime {
  std::int64_t first = 0, last = 0;

  /// Whether the lifetimes overlap after extending one by `margin` stages at each end.
  bool isNear(const Lifetime &other, std::int64_t margin) const {
    return first <= other.last + margin && other.first <= last + margin;
  }
};

/// For each buffer that a job uses, in the order of their first uses.
llvm::MapVector<mlir::Value, Lifetime> lifetimesIn(RecipeOp recipe);

} // namespace atenc::hpu
