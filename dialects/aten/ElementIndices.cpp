#include "dialects/aten/ElementIndices.h"

#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Primitives.h"

using namespace mlir;

namespace atenc::aten {

/// Maps an index through a reshape. Each group of dimensions with equal element counts is mapped
/// separately, which keeps the other groups' indices free of division, even when out of range.
static Shape reshapeIndex(const Shape &index, const Shape &from, const Shape &to) {
  Shape result;
  size_t fromBegin = 0;
  for (size_t fromEnd = 1; fromEnd <= from.size(); ++fromEnd) {
    Shape group(from.begin() + fromBegin, from.begin() + fromEnd);
    Shape target;
    for (size_t toEnd = result.size(); toEnd < to.size() && numel(target) != numel(group); ++toEnd)
      target.push_back(to[toEnd]);
    if (fromEnd == from.size())
      target.assign(to.begin() + result.size(), to.end());
    else if (numel(target) != numel(group))
      continue;
    Shape part(index.begin() + fromBegin, index.begin() + fromEnd);
    llvm::append_range(result, delinearize(linearize(part, rowMajorStrides(group)), target));
    fromBegin = fromEnd;
  }
  result.resize(to.size());
  return result;
}

Shape indexThroughView(Operation *view, const Shape &index) {
  Expr source(view->getOperand(0));
  if (isa<ViewOp>(view))
    return reshapeIndex(index, Expr(view->getResult(0)).shape(), source.shape());
  if (auto permute = dyn_cast<PermuteOp>(view)) {
    Shape result(index.size());
    for (auto [position, dim] : llvm::enumerate(permute.getDims()))
      result[wrapDim(dim, source.rank())] = index[position];
    return result;
  }
  if (auto slice = dyn_cast<SliceOp>(view)) {
    int64_t dim = wrapDim(slice.getDim(), source.rank());
    SymInt start = sliceStart(source.size(dim), slice.getStart());
    return withSize(index, dim, start + index[dim] * slice.getStep());
  }
  return broadcastIndex(source.value(), index);
}

Shape broadcastIndex(Value operand, const Shape &index) {
  const Shape &shape = Expr(operand).shape();
  Shape result(shape.size());
  for (auto [own, size, given] :
       llvm::zip(llvm::reverse(result), llvm::reverse(shape), llvm::reverse(index)))
    own = size == 1 || (size.range().max == 1 && given.range().max > 0) ? 0 : given;
  return result;
}

} // namespace atenc::aten
