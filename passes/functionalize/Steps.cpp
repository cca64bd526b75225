#include "passes/functionalize/Steps.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Primitives.h"
#include "dialects/aten/rules/Views.h"

using namespace mlir;

namespace atenc::aten {
namespace {

using Parent = const std::optional<Layout> &;

Step viewStep(const Arguments &arguments, const Shape &shape, Parent parent) {
  Assumptions assumptions;
  std::optional<Layout> layout = parent ? viewLayout(*parent, shape, assumptions) : std::nullopt;
  if (parent && !layout && assumptions.condition().isTrue())
    refuse("cannot view shape ", parent->shape, " with strides ", parent->strides, " as ", shape);
  return reshapeStep(arguments.operand("self").shape(), shape, layout);
}

Step unsqueezeStep(const Arguments &arguments, const Shape &shape, Parent parent) {
  const Shape &from = arguments.operand("self").shape();
  if (!parent)
    return reshapeStep(from, shape, std::nullopt);
  // At the end, or beside another dimension of size 1, `view` would choose another stride.
  int64_t dim = wrapDim(arguments.attribute<int64_t>("dim"), std::ssize(shape));
  SymInt stride = dim == std::ssize(from) ? 1 : from[dim] * parent->strides[dim];
  return reshapeStep(from, shape,
                     Layout{shape, withNewDim(parent->strides, dim, stride), parent->offset});
}

Step dtypeStep(const Arguments &arguments, const Shape &, Parent parent) {
  DType from = arguments.operand("self").dtype();
  auto to = arguments.attribute<DType>("dtype");
  auto write = [=](Expr, Expr changed) {
    // A bool keeps one bit of its byte.
    if ((from == DType::Bool) != (to == DType::Bool))
      unsupported("a write through a view of ", from, " as ", to);
    return viewDType(changed, from);
  };
  return {[=](Expr whole) { return viewDType(whole, to); }, write,
          bytesOf(from) == bytesOf(to) ? parent : std::nullopt, /*changesDType=*/from != to};
}

Step asRealStep(const Arguments &, const Shape &shape, Parent parent) {
  std::optional<Layout> layout;
  if (parent) {
    layout = {shape, {}, 2 * parent->offset};
    for (const SymInt &stride : parent->strides)
      layout->strides.push_back(2 * stride);
    layout->strides.emplace_back(1);
  }
  return {viewAsReal, [](Expr, Expr changed) { return viewAsComplex(changed); }, layout,
          /*changesDType=*/true};
}

Step asComplexStep(const Arguments &, const Shape &shape, Parent parent) {
  std::optional<Layout> layout;
  if (parent) {
    layout = {shape, {}, floorDiv(parent->offset, 2)};
    for (const SymInt &stride : llvm::drop_end(parent->strides))
      layout->strides.push_back(floorDiv(stride, 2));
  }
  return {viewAsComplex, [](Expr, Expr changed) { return viewAsReal(changed); }, layout,
          /*changesDType=*/true};
}

/// For a view that changes each element by `Flip`, which is its own inverse.
template <Expr (*Flip)(Expr)>
Step flipStep(const Arguments &, const Shape &, Parent parent) {
  return {Flip, [](Expr, Expr changed) { return Flip(changed); }, parent, /*changesDType=*/true};
}

Step permuteStep(const Arguments &arguments, const Shape &shape, Parent parent) {
  Dims dims = wrapDims(arguments.attribute<Dims>("dims"), std::ssize(shape));
  Dims inverse(dims.size());
  for (int64_t dim : allDims(std::ssize(dims)))
    inverse[dims[dim]] = dim;
  return {[=](Expr whole) { return permute(whole, dims); },
          [=](Expr, Expr changed) { return permute(changed, inverse); },
          parent ? std::optional(permutedLayout(*parent, dims)) : std::nullopt};
}

Step expandStep(const Arguments &arguments, const Shape &shape, Parent parent) {
  const Shape &from = arguments.operand("self").shape();
  std::optional<Layout> layout =
      parent ? std::optional(expandedLayout(*parent, shape)) : std::nullopt;
  // Only a constant size of 1 broadcasts, so if the counts of other sizes match, this is a reshape.
  if (from.size() - llvm::count(from, 1) == shape.size() - llvm::count(shape, 1))
    return reshapeStep(from, shape, layout);
  return {[=](Expr whole) { return broadcastTo(whole, shape); }, nullptr, layout};
}

Step sliceStep(const Arguments &arguments, const Shape &, Parent parent) {
  auto dim = arguments.attribute<int64_t>("dim", 0);
  auto start = arguments.attribute<std::optional<SymInt>>("start");
  auto end = arguments.attribute<std::optional<SymInt>>("end");
  auto step = arguments.attribute<SymInt>("step", 1);
  SliceBounds bounds = sliceBounds(arguments.operand("self").size(dim), start, end, step);
  return {
      [=](Expr whole) { return slice(whole, dim, start, end, step); },
      [=](Expr whole, Expr changed) { return sliceScatter(whole, changed, dim, start, end, step); },
      parent ? std::optional(slicedLayout(*parent, dim, bounds.start, bounds.length, step))
             : std::nullopt};
}

Step diagonalStep(const Arguments &arguments, const Shape &, Parent parent) {
  auto offset = arguments.attribute<int64_t>("offset", 0);
  auto dim1 = arguments.attribute<int64_t>("dim1", 0);
  auto dim2 = arguments.attribute<int64_t>("dim2", 1);
  return {
      [=](Expr whole) { return diagonal(whole, offset, dim1, dim2); },
      [=](Expr whole, Expr changed) { return diagonalScatter(whole, changed, offset, dim1, dim2); },
      parent ? std::optional(diagonalLayout(*parent, offset, dim1, dim2)) : std::nullopt};
}

Step unfoldStep(const Arguments &arguments, const Shape &shape, Parent parent) {
  auto dim = arguments.attribute<int64_t>("dimension");
  auto step = arguments.attribute<SymInt>("step");
  return {[=](Expr whole) { return unfold(whole, dim, shape.back(), step); }, nullptr,
          parent ? std::optional(unfoldedLayout(*parent, dim, step, shape)) : std::nullopt};
}

auto makerOf(Operation *op) {
  return StringSwitch<Step (*)(const Arguments &, const Shape &, Parent)>(
             op->getName().getStringRef())
      .Case("aten.view", viewStep)
      .Case("aten.view.dtype", dtypeStep)
      .Case("aten.view_as_real", asRealStep)
      .Case("aten.view_as_complex", asComplexStep)
      .Case("aten._conj", flipStep<conjugate>)
      .Case("aten._neg_view", flipStep<neg>)
      .Case("aten.unsqueeze", unsqueezeStep)
      .Case("aten.permute", permuteStep)
      .Case("aten.expand", expandStep)
      .Case("aten.slice", sliceStep)
      .Case("aten.diagonal", diagonalStep)
      .Case("aten.unfold", unfoldStep)
      .Default(nullptr);
}

} // namespace

bool isStep(Operation *op) { return makerOf(op) != nullptr; }

Step stepOf(Operation *op, Parent parent) {
  return makerOf(op)(Arguments(op), Expr(op->getResult(0)).shape(), parent);
}

Step reshapeStep(const Shape &from, const Shape &to, std::optional<Layout> layout) {
  return {[=](Expr whole) { return reshapeTo(whole, to); },
          [=](Expr, Expr changed) { return reshapeTo(changed, from); }, std::move(layout)};
}

Step stridedStep(const Layout &base, const Layout &layout, bool storageMayBeLarger) {
  // An SSA value holds only the base's elements, so no other part of the storage can be viewed.
  Dims order = strideOrder(base);
  SymInt first = layout.offset - base.offset;
  SymInt end = first + spanOf(layout.shape, layout.strides);
  SymInt dense = isDense(base, order);
  SymInt inside =
      either(eq(numel(layout.shape), 0), both(ge(first, 0), le(end, numel(base.shape))));
  if (dense.isFalse() || (storageMayBeLarger && inside.isFalse()))
    unsupported("a view of the storage around the elements of a tensor, of shape ", base.shape,
                " and strides ", base.strides);
  require(both(dense, inside), "cannot view a storage of ", numel(base.shape),
          " elements with shape ", layout.shape, ", strides ", layout.strides, " and offset ",
          first);

  auto read = [=](Expr whole) {
    Expr position = castTo(first, DType::I64);
    for (auto [index, stride] : llvm::zip(indicesOf(layout.shape), layout.strides))
      position = position + index * stride;
    return primGather(flatten(permute(whole, order)), {position});
  };
  return {read, nullptr, layout};
}

} // namespace atenc::aten
