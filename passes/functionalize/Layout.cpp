#include "passes/functionalize/Layout.h"

#include "dialects/aten/rules/Views.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// Adjacent dimensions that can be collapsed into one, with a single stride.
struct Run {
  SymInt size, stride;
};

/// From the innermost to the outermost.
std::vector<Run> runsOf(const Layout &layout, Assumptions &assumptions) {
  std::vector<Run> runs;
  for (auto [size, stride] :
       llvm::zip(llvm::reverse(layout.shape), llvm::reverse(layout.strides))) {
    if (assumptions.holds(eq(size, 1)))
      continue;
    if (!runs.empty() && assumptions.holds(eq(stride, runs.back().size * runs.back().stride)))
      runs.back().size *= size;
    else
      runs.push_back({size, stride});
  }
  if (runs.empty())
    runs.push_back({1, 1});
  return runs;
}

/// The dimensions that can have more than one element.
Dims steppingDims(const Layout &layout) {
  Dims dims = allDims(std::ssize(layout.shape));
  llvm::erase_if(dims, [&](int64_t dim) { return le(layout.shape[dim], 1).isTrue(); });
  return dims;
}

} // namespace

bool Assumptions::holds(const SymInt &condition) {
  if (!condition.isTrue())
    condition_ = both(condition_, negate(condition));
  return condition.isTrue();
}

std::optional<Layout> viewLayout(const Layout &source, const Shape &shape,
                                 Assumptions &assumptions) {
  Layout layout{shape, rowMajorStrides(shape), source.offset};
  if (shape == source.shape)
    return source;
  if (numel(shape) == 0)
    return layout;
  // Each new dimension must lie inside one run of collapsible dimensions.
  std::vector<Run> runs = runsOf(source, assumptions);
  auto run = runs.begin();
  SymInt covered = 1, outside = run->stride;
  for (auto [size, stride] : llvm::zip(llvm::reverse(shape), llvm::reverse(layout.strides))) {
    // A dimension of size 1 takes the stride that continues the dimensions inside it, because that
    // stride hints at a memory format.
    stride = size == 1 ? outside : covered * run->stride;
    outside = stride * size;
    covered *= size;
    if (run + 1 != runs.end() && assumptions.holds(eq(covered, run->size))) {
      ++run;
      covered = 1;
    }
  }
  return run + 1 == runs.end() ? std::optional(layout) : std::nullopt;
}

Layout permutedLayout(const Layout &source, const Dims &dims) {
  Layout layout{.offset = source.offset};
  for (int64_t dim : wrapDims(dims, std::ssize(dims))) {
    layout.shape.push_back(source.shape[dim]);
    layout.strides.push_back(source.strides[dim]);
  }
  return layout;
}

Layout expandedLayout(const Layout &source, const Shape &shape) {
  Layout layout{shape, Shape(shape.size(), 0), source.offset};
  if (source.shape.empty())
    return layout;
  // A dimension of size 1 keeps a stride, because an empty slice of it moves the offset.
  int64_t added = std::ssize(shape) - std::ssize(source.shape);
  for (int64_t dim = std::ssize(shape) - 1; dim >= 0; --dim) {
    bool isNew = dim < added;
    if (shape[dim] == 1 || (!isNew && source.shape[dim - added] != 1))
      layout.strides[dim] =
          isNew ? shape[dim + 1] * layout.strides[dim + 1] : source.strides[dim - added];
  }
  return layout;
}

Layout slicedLayout(const Layout &source, int64_t dim, const SymInt &start, const SymInt &length,
                    const SymInt &step) {
  const SymInt &stride = source.strides[wrapDim(dim, std::ssize(source.shape))];
  // A step can be as large as INT64_MAX. It is then never taken, so avoid overflowing the stride.
  return {withSize(source.shape, dim, length),
          withSize(source.strides, dim, le(length, 1).isTrue() ? stride : stride * step),
          source.offset + start * stride};
}

Layout diagonalLayout(const Layout &source, int64_t offset, int64_t dim1, int64_t dim2) {
  Dims dims = wrapDims({dim1, dim2}, std::ssize(source.shape));
  const SymInt &down = source.strides[dims[0]];
  const SymInt &across = source.strides[dims[1]];
  Shape shape = diagonalShape(source.shape, offset, dim1, dim2);
  return {
      shape, withNewDim(reducedShape(source.strides, dims, /*keepdim=*/false), -1, down + across),
      shape.back() == 0 ? source.offset : source.offset + offset * (offset < 0 ? -down : across)};
}

Layout unfoldedLayout(const Layout &source, int64_t dim, const SymInt &step, const Shape &shape) {
  SymInt stride = source.shape.empty() ? 1 : source.strides[wrapDim(dim, std::ssize(source.shape))];
  return {shape, withNewDim(withSize(source.strides, dim, stride * step), -1, stride),
          source.offset};
}

int64_t exampleValue(const SymInt &value) {
  constexpr int64_t large = 64;
  return value.evaluate(
      [&](const Atom &symbol) { return std::clamp(large, symbol.range.min, symbol.range.max); });
}

Dims strideOrder(const Layout &layout) {
  auto example = [&](int64_t dim) { return exampleValue(layout.strides[dim]); };
  Dims places = steppingDims(layout);
  llvm::erase_if(places, [&](int64_t dim) { return layout.strides[dim] == 0; });
  Dims sorted = places;
  llvm::sort(sorted, [&](int64_t lhs, int64_t rhs) {
    return std::pair(example(lhs), rhs) > std::pair(example(rhs), lhs);
  });
  Dims order = allDims(std::ssize(layout.shape));
  for (auto [place, dim] : llvm::zip(places, sorted))
    order[place] = dim;
  return order;
}

Dims suggestedOrder(const Layout &layout) {
  Dims rowMajor = allDims(std::ssize(layout.shape));
  if (rowMajor.size() != 4 && rowMajor.size() != 5)
    return rowMajor;
  Dims channelsLast = rowMajor;
  std::rotate(channelsLast.begin() + 1, channelsLast.begin() + 2, channelsLast.end());
  return strideOrder(layout) == channelsLast ? channelsLast : rowMajor;
}

SymInt isDense(const Layout &layout, const Dims &order) {
  SymInt holds = 1;
  for (auto [size, stride, dense] :
       llvm::zip(layout.shape, layout.strides, denseStrides(layout.shape, order)))
    holds = both(holds, either(eq(size, 1), eq(stride, dense)));
  return either(holds, eq(numel(layout.shape), 0));
}

SymInt isExpanded(const Layout &layout) {
  SymInt holds = 0;
  for (auto [size, stride] : llvm::zip(layout.shape, layout.strides))
    if (stride == 0)
      holds = either(holds, gt(size, 1));
  return both(holds, gt(numel(layout.shape), 0));
}

bool mayOverlapItself(const Layout &layout) {
  if (numel(layout.shape) == 0)
    return false;
  Dims stepping = steppingDims(layout);
  Dims order = strideOrder(layout);
  SymInt reach = 0;
  for (int64_t dim : llvm::reverse(order)) {
    if (!llvm::is_contained(stepping, dim))
      continue;
    if (!gt(layout.strides[dim], reach).isTrue())
      return true;
    reach += (layout.shape[dim] - 1) * layout.strides[dim];
  }
  return false;
}

SymInt overlapsPartly(const Layout &lhs, const Layout &rhs) {
  auto isBlock = [](const Layout &layout) {
    return both(isDense(layout, strideOrder(layout)), gt(numel(layout.shape), 0));
  };
  SymInt lhsEnd = lhs.offset + numel(lhs.shape);
  SymInt rhsEnd = rhs.offset + numel(rhs.shape);
  SymInt meets = both(lt(lhs.offset, rhsEnd), lt(rhs.offset, lhsEnd));
  auto steps = [](const Layout &layout) {
    Shape strides;
    for (int64_t dim : steppingDims(layout))
      strides.push_back(layout.strides[dim]);
    return strides;
  };
  SymInt isSame =
      both(both(eq(lhs.offset, rhs.offset), eq(lhsEnd, rhsEnd)), sameShape(steps(lhs), steps(rhs)));
  return both(both(isBlock(lhs), isBlock(rhs)), both(meets, negate(isSame)));
}

} // namespace atenc::aten
