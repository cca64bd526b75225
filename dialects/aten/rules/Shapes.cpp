#include "dialects/aten/rules/Common.h"

using namespace mlir;

namespace atenc::aten {

int64_t wrapDim(int64_t dim, int64_t rank) {
  int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count)
    refuse("expects a dimension in [", -count, ", ", count - 1, "], but has ", dim);
  return dim < 0 ? dim + count : dim;
}

Dims wrapDims(const Dims &dims, int64_t rank) {
  Dims wrapped;
  for (int64_t dim : dims) {
    dim = wrapDim(dim, rank);
    if (llvm::is_contained(wrapped, dim))
      refuse("names dimension ", dim, " more than once");
    wrapped.push_back(dim);
  }
  return wrapped;
}

Dims allDims(int64_t rank) {
  auto dims = llvm::seq(rank);
  return {dims.begin(), dims.end()};
}

void expectRank(const Expr &operand, int64_t least, int64_t most) {
  if (!operand || (operand.rank() >= least && operand.rank() <= most))
    return;
  bool isLow = operand.rank() < least;
  const char *limit = least == most ? "" : isLow ? "at least " : "at most ";
  refuse("expects ", operand, " to be ", limit, isLow ? least : most, "-d, but it is ",
         operand.rank(), "-d");
}

SymInt sameShape(const Shape &lhs, const Shape &rhs) {
  SymInt same = lhs.size() == rhs.size();
  for (auto [left, right] : llvm::zip(lhs, rhs))
    same = both(same, eq(left, right));
  return same;
}

/// True of 1, and of a symbolic size that is 0 or 1, such as that of `x[1:2]`.
static bool isAtMostOne(const SymInt &size) { return size.range().max == 1; }

static SymInt stretchesTo(const SymInt &size, const SymInt &target) {
  return isAtMostOne(size) ? either(eq(size, 1), eq(size, target)) : eq(size, target);
}

Shape broadcastShapes(const Shape &lhs, const Shape &rhs) {
  Shape shape(std::max(lhs.size(), rhs.size()), 1);
  std::ranges::copy_backward(lhs, shape.end());
  for (auto [size, other] : llvm::zip(llvm::reverse(shape), llvm::reverse(rhs))) {
    bool takesOther = size == 1 || (other != 1 && (isAtMostOne(size) || other.isConstant()));
    require(takesOther ? stretchesTo(size, other) : stretchesTo(other, size),
            "cannot broadcast shapes ", lhs, " and ", rhs);
    if (takesOther)
      size = other;
  }
  return shape;
}

Shape broadcastShapes(ArrayRef<Expr> operands) {
  Shape shape;
  for (const Expr &operand : operands)
    if (operand)
      shape = broadcastShapes(shape, operand.shape());
  return shape;
}

void expectBroadcastsTo(const Expr &operand, const Shape &shape) {
  if (!operand)
    return;
  SymInt fits = operand.rank() <= std::ssize(shape);
  for (auto [size, target] : llvm::zip(llvm::reverse(operand.shape()), llvm::reverse(shape)))
    fits = both(fits, stretchesTo(size, target));
  require(fits, "cannot broadcast ", operand, " of shape ", operand.shape(), " to shape ", shape);
}

Shape withSize(Shape shape, int64_t dim, SymInt size) {
  dim = wrapDim(dim, std::ssize(shape));
  if (!shape.empty())
    shape[dim] = std::move(size);
  return shape;
}

Shape reducedShape(const Shape &shape, const Dims &dims, bool keepdim) {
  Shape reduced;
  for (auto [dim, size] : llvm::enumerate(shape)) {
    if (!llvm::is_contained(dims, dim))
      reduced.push_back(size);
    else if (keepdim)
      reduced.emplace_back(1);
  }
  return reduced;
}

} // namespace atenc::aten
