#pragma once

#include "passes/fusion/FusionPlan.h"
#include "passes/fusion/LoopNest.h"

namespace atenc::fusion {

/// Index arithmetic shared by the kernel planner and builder. Both start from the root's element at
/// the domain's index and recurse into operands, down to the values that are stored in memory.
class KernelWalk {
protected:
  KernelWalk(mlir::Operation *root, FusionPlan &plan, LoopNest &nest, Group &group);

  /// The tensor whose memory the kernel writes: the root's result, or what the root updates.
  mlir::Value destination() const;
  /// Whether the kernel's points must run in order.
  bool isOrdered() const;
  /// Adds the loops of the iteration domain and returns their index, or nullopt if it is empty.
  std::optional<Shape> addDomain();
  /// Appends the reduced dimensions' loops to `loops`, and returns the index into the operand.
  Shape addReducedLoops(aten::PrimReduceOp reduce, Shape index, kernel::Loops &loops);
  /// Whether a reduction or a scan runs only over dimensions of size 1, and so is a copy.
  static bool isTrivial(mlir::Operation *op);
  static std::int64_t scannedDim(mlir::Operation *scan);
  static kernel::Loop depthOf(mlir::Operation *matmul) {
    return {"k", aten::Expr(matmul->getOperand(0)).size(-1)};
  }
  /// The view op that defines `value`, if the kernel may inline it; otherwise null.
  mlir::Operation *inlinedView(mlir::Value value);
  /// Whether `tensor[index]` is the element that the current iteration overwrites.
  bool isOverwritten(mlir::Value tensor, const Shape &index) const;

  /// The element of a gather's index tensor as an expression, if it is arithmetic on iotas.
  static std::optional<SymInt> knownIndex(mlir::Operation *op, mlir::Value tensor,
                                          const Shape &index, const SymInt &size);
  static bool isInRange(const std::optional<SymInt> &known, const SymInt &size);
  /// Returns a fresh variable for an index that may be out of range. The variable is assumed to be
  /// in [0, size), which lets views simplify; in return, each load that uses it is predicated.
  SymInt assumeInRange(const std::optional<SymInt> &known, const SymInt &size);
  bool usesAssumedIndex(const Shape &index) const;
  /// Replaces each variable from `assumeInRange` with its index expression, where that is known.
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
