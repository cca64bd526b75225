#pragma once

#include "passes/fusion/FusionPlan.h"
#include "passes/fusion/LoopNest.h"

namespace atenc::fusion {

/// The index arithmetic that planning a kernel and building it share. Both ask the root for its
/// element at the domain's index, and each op asks its operands in turn, down to stored values.
class KernelWalk {
protected:
  KernelWalk(mlir::Operation *root, FusionPlan &plan, LoopNest &nest, Group &group);

  /// The tensor whose memory the kernel writes: the root's result, or what the root updates.
  mlir::Value destination() const;
  /// Adds the domain's loops, and returns its index. Empty if the domain has no points.
  std::optional<Shape> addDomain();
  /// Adds to `loops` those of the reduced dimensions, and returns the index into the operand.
  Shape addReducedLoops(aten::PrimReduceOp reduce, Shape index, kernel::Loops &loops);
  /// Whether a reduction or a scan combines only single elements, and so is a copy.
  static bool isTrivial(mlir::Operation *op);
  static std::int64_t scannedDim(mlir::Operation *scan);
  static kernel::Loop depthOf(aten::PrimMatmulOp matmul) {
    return {"k", aten::Expr(matmul.getSelf()).size(-1)};
  }
  /// The view under `value` that the kernel may read through, if there is one.
  mlir::Operation *inlinedView(mlir::Value value);
  /// Whether `index` of `tensor` is the very element that this point of the kernel overwrites.
  bool isOverwritten(mlir::Value tensor, const Shape &index) const;

  /// The element of a gather's index tensor as an expression, if it is arithmetic on iotas.
  static std::optional<SymInt> knownIndex(mlir::Operation *op, mlir::Value tensor,
                                          const Shape &index, const SymInt &size);
  static bool isInRange(const std::optional<SymInt> &known, const SymInt &size);
  /// A name for an index that may be out of range. Under it, the index counts as in range, which
  /// lets views simplify; in return, each load that uses the name is predicated.
  SymInt assumeInRange(const std::optional<SymInt> &known, const SymInt &size);
  bool usesAssumedIndex(const Shape &index) const;
  /// With each name replaced by the expression that it stands for, if it has one.
  SymInt resolve(const SymInt &expression) const;

  mlir::Operation *root_;
  FusionPlan &plan_;
  LoopNest &nest_;
  Group &group_;
  kernel::Loops domain_;

private:
  Shape writtenIndex_;
  std::map<std::string, std::optional<SymInt>> assumed_;
};

kernel::Loops without(kernel::Loops loops, const kernel::Loops &removed);

} // namespace atenc::fusion
