#include "passes/fusion/Primitives.h"

#include "dialects/aten/ops/Sorting.h"
#include "dialects/aten/rules/Primitives.h"
#include "passes/fusion/Attention.h"
#include "passes/fusion/ScalarOps.h"

using namespace mlir;
using namespace atenc::aten;

namespace atenc::fusion {

Role roleOf(Operation *op) {
  if (!schemaOf(op) || isa<WeightOp, NoneOp, PrimBindOp, AssertScalarOp, PrimSortOp>(op))
    return Role::Host;
  if (auto copy = dyn_cast<ToCopyOp>(op)) {
    Expr source(copy.getSelf());
    bool staysOnDevice = source.isNumber() || source.device() == Expr(copy.getResult()).device();
    return staysOnDevice ? Role::Pointwise : Role::Host;
  }
  if (isa<ViewOp, PermuteOp, ExpandOp, SliceOp>(op))
    return Role::View;
  if (isa<NumberOp, PrimIotaOp>(op))
    return Role::Generator;
  if (isa<ItemOp, PrimCheckOp>(op) || isScalarOp(op))
    return Role::Pointwise;
  if (isa<PrimGatherOp>(op))
    return Role::Gather;
  if (isa<PrimReduceOp>(op))
    return Role::Reduction;
  if (isa<CumsumOp, CumprodOp, PrimScanOp>(op))
    return Role::Scan;
  if (isa<PrimMatmulOp>(op))
    return Role::Contraction;
  if (isWholeAttention(op))
    return Role::Host;
  return isa<PrimScatterOp, CopyInPlaceOp>(op) ? Role::Update : Role::Composite;
}

/// Reshapes each group of dimensions that holds the same elements on its own, which keeps the
/// others' indices free of division even when they are out of range.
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

} // namespace atenc::fusion
