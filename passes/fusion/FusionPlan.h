#pragma once

#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"

namespace atenc::fusion {

using aten::broadcastIndex;
using aten::indexThroughView;
using aten::makesChecks;
using aten::Role;
using aten::roleOf;

/// One function's fusion decisions, which accumulate as its kernels are built from last to first.
class FusionPlan {
public:
  explicit FusionPlan(unsigned maxInputs) : maxInputs_(maxInputs) {}

  bool allowsInputs(std::size_t count) const { return !maxInputs_ || count <= maxInputs_; }

  /// Materializes the op's result in a buffer, so the op gets a kernel of its own.
  void store(mlir::Operation *op) { stored_.insert(op); }
  /// Whether the result is materialized: by `store`, or because an unfused op, such as a
  /// finished kernel, reads it.
  bool isStored(mlir::Operation *op) const;
  void forget(mlir::Operation *op);
  /// To be called for each new op that stays unfused.
  void noteOperandsOf(mlir::Operation *unfused);

  /// The layout of a value in memory; row-major unless it is set.
  Shape stridesOf(mlir::Value value) const;
  void setStrides(mlir::Value value, Shape strides) { strides_[value] = std::move(strides); }
  /// Lays a value out densely, with `dim` innermost.
  void putInnermost(mlir::Value value, std::int64_t dim);

  /// Whether the function ends by writing to this input or weight.
  bool isMutated(mlir::Value value) const { return mutated_.contains(value); }
  void setMutated(mlir::Value value) { mutated_.insert(value); }

private:
  unsigned maxInputs_;
  llvm::DenseSet<mlir::Operation *> stored_;
  /// Ops that no unfused op reads. A weight's view may have a user in each of thousands of steps.
  mutable llvm::DenseSet<mlir::Operation *> unread_;
  llvm::DenseMap<mlir::Value, Shape> strides_;
  llvm::DenseSet<mlir::Value> mutated_;
};

/// The producers that may be fused into the kernel of `root`, instead of being loaded from memory.
class Group {
public:
  Group(mlir::Operation *root, const FusionPlan &plan);

  /// True if only this kernel uses the op's result, or if the op is nearly free to recompute
  /// for the elements that it needs.
  bool mayInline(mlir::Operation *op);

  /// Approximate cycles to compute one SIMD vector of `value`, including its inlined producers.
  int costOf(mlir::Value value);
  /// Whether a reduction would be inlined into `value`.
  bool holdsReduction(mlir::Value value);
  /// Whether the result of `op`, which would be inlined, goes into a reduction before the root.
  bool feedsReduction(mlir::Operation *op) const;

  /// Follows the single-use chain of pointwise ops and reshapes after `op`, stopping before the
  /// root. Returns its last pointwise op, or `op` if it has none.
  mlir::Operation *endOfEpilogue(mlir::Operation *op) const;

private:
  struct Summary {
    int cost = 1;
    bool loads = true;
    bool reduces = false;
  };
  bool isOnlySampled(mlir::Operation *op) const;
  Summary summarize(mlir::Value value, int depth = 0);

  mlir::Operation *root_;
  const FusionPlan &plan_;
  llvm::DenseSet<mlir::Operation *> exclusive_;
  /// Pointwise ops of which the kernel gathers only a few elements, as a loss does of its logits.
  llvm::DenseSet<mlir::Operation *> sampled_;
  llvm::DenseMap<mlir::Value, Summary> summaries_;
};

} // namespace atenc::fusion
