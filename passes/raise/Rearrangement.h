#pragma once

#include "dialects/aten/Expr.h"

namespace atenc::raise {

/// A chain of ops that only move elements: views, and gathers that pad with zeros, as those of a
/// convolution do. It can be applied again to another tensor.
class Rearrangement {
public:
  /// Moves `value` up past such ops, which become the first steps of the chain.
  void absorb(aten::Expr &value);

  bool pads() const;
  /// `source` broadcasts to the first step's operand. `padding` takes the place of the zeros.
  aten::Expr apply(aten::Expr source, const aten::Expr &padding = {}) const;
  /// The element of the first step's operand that ends up at `index`. The chain must not pad.
  Shape indexBefore(Shape index) const;

private:
  /// From the last to the first.
  llvm::SmallVector<mlir::Operation *> steps_;
};

} // namespace atenc::raise
