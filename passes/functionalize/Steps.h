#pragma once

#include "dialects/aten/Expr.h"
#include "passes/functionalize/Layout.h"

#include <functional>

namespace atenc::aten {

/// How a view follows from its parent. The functions build ops in the current `Scope`.
struct Step {
  /// The view, given the parent or any other tensor of the parent's shape.
  std::function<Expr(Expr parent)> read;
  /// The parent after the view has changed. Null where a view can hold an element twice.
  std::function<Expr(Expr parent, Expr changed)> write;
  /// Empty if the parent's is, or if symbolic sizes leave it open.
  std::optional<Layout> layout;
  /// Then `read` takes only a tensor of the parent's dtype.
  bool changesDType = false;
};

/// Whether `op` is view, view.dtype, unsqueeze, permute, expand, slice, diagonal or unfold: what
/// `stepOf` takes.
bool isStep(mlir::Operation *op);
Step stepOf(mlir::Operation *op, const std::optional<Layout> &parent);

Step reshapeStep(const Shape &from, const Shape &to, std::optional<Layout> layout);
/// From the base of a storage to any view of it that lies within the base.
Step stridedStep(const Layout &base, const Layout &layout, bool storageMayBeLarger);

} // namespace atenc::aten
