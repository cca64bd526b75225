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

/// What is settled about one function while its kernels are built, from the last to the first.
class FusionPlan {
public:
  explicit FusionPlan(unsigned maxInputs) : maxInputs_(maxInputs) {}

  bool allowsInputs(std::size_t count) const { return !maxInputs_ || count <= maxInputs_; }

  /// Gives the op's result a buffer, and so a kernel, of its own.
  void store(mlir::Operation *op) { stored_.insert(op); }
  /// Also true if something that is not fused, such as a finished kernel, reads the result.
  bool isStored(mlir::Operation *op) const;
  void forget(mlir::Operation *op);

  /// The layout of a value in memory; row-major unless it is set.
  Shape stridesOf(mlir::Value value) const;
  void setStrides(mlir::Value value, Shape strides) { strides_[value] = std::move(strides); }

  /// Whether the function ends by writing to this input or weight.
  bool isMutated(mlir::Value value) const { return mutated_.contains(value); }
  void setMutated(mlir::Value value) { mutated_.insert(value); }

private:
  unsigned maxInputs_;
  llvm::DenseSet<mlir::Operation *> stored_;
  llvm::DenseMap<mlir::Value, Shape> strides_;
  llvm::DenseSet<mlir::Value> mutated_;
};

/// The ops that the kernel of `root` may compute instead of loading their results.
class Group {
public:
  Group(mlir::Operation *root, const FusionPlan &plan);

  /// True for an op whose result nothing else needs, and for one that is nearly free to repeat.
  bool mayInline(mlir::Operation *op);

  /// Roughly the cycles to compute a vector of `value`, with all that would be inlined into it.
  int costOf(mlir::Value value);
  /// Whether a reduction would be inlined into `value`.
  bool holdsReduction(mlir::Value value);
  /// Whether the result of `op`, which would be inlined, goes into a reduction before the root.
  bool feedsReduction(mlir::Operation *op) const;

  /// The last op of the chain of pointwise ops that alone use `op`'s result, short of the root.
  mlir::Operation *endOfEpilogue(mlir::Operation *op) const;

private:
  struct Summary {
    int cost = 1;
    bool loads = true;
    bool reduces = false;
  };
  Summary summarize(mlir::Value value, int depth = 0);

  mlir::Operation *root_;
  const FusionPlan &plan_;
  llvm::DenseSet<mlir::Operation *> exclusive_;
  llvm::DenseMap<mlir::Value, Summary> summaries_;
};

} // namespace atenc::fusion
