#pragma once

#include "dialects/aten/Expr.h"

#include "llvm/ADT/DenseSet.h"

namespace atenc::aten {

/// What is left of `value` after looking through primitive views.
mlir::Value withoutViews(mlir::Value value);

/// An index variable for each dimension of `shape`, named `prefix` and its number.
Shape indexVariables(const Shape &shape, llvm::StringRef prefix);

/// Knows the inputs and buffers that a functional function ends by writing to.
class UpdatedMemory {
public:
  explicit UpdatedMemory(mlir::func::FuncOp function);

  /// Whether `value` is one of them, a view of one, or what scatters have made of that.
  bool holds(mlir::Value value) const;

private:
  llvm::DenseSet<mlir::Value> written_;
};

} // namespace atenc::aten
