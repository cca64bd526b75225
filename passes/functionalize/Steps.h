#pragma once

#include "dialects/aten/Expr.h"
#include "passes/functionalize/Layout.h"

#include <functional>

namespace atenc::aten {

/// How a view is derived from its parent. The functions build ops in the current `Scope`.
struct Step {
  /// The view, given the parent or any other tensor of the parent's shape.
  std::function<Expr(Expr parent)> read;
  /// The parent's elements after a write to the view. Null if the view may repeat an element.
  std::function<Expr(Expr parent, Expr changed)> write;
  /// Unknown if the parent's layout is, or if symbolic sizes leave it undecided.
  std::optional<Layout> layout;
  /// If set, `read` does more than move elements, so it accepts only the parent's own.
  bool changesDType = false;
};

/// Whether `op` is one of the views that `stepOf` takes, which all others expand into.
bool isStep(mlir::Operation *op);
Step stepOf(mlir::Operation *op, const std::optional<Layout> &parent);

Step reshapeStep(const Shape &from, const Shape &to, std::optional<Layout> layout);
/// From the base of a storage to any view of it that lies within the base.
Step stridedStep(const Layout &base, const Layout &layout, bool storageMayBeLarger);

} // namespace atenc::aten
