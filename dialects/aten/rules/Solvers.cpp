#include "dialects/aten/rules/Solvers.h"

#include "dialects/aten/rules/Primitives.h"

namespace atenc::aten {

std::vector<Meta> triangularFactorsOf(const Matrices &a, bool hasTriangles, bool hasPermutation) {
  return {hasPermutation ? a.each({a.rows, a.rows}) : a.nothing(),
          hasTriangles ? a.each({a.rows, a.diagonal()}) : a.nothing(),
          hasTriangles ? a.each({a.diagonal(), a.columns}) : a.nothing()};
}

static void expectSquare(const Shape &shape, std::int64_t count) {
  require(eq(numel(Shape(shape.begin(), shape.begin() + count)),
             numel(Shape(shape.begin() + count, shape.end()))),
          "expects the first ", count, " sizes of shape ", shape,
          " to have the same product as the rest");
}

Shape tensorInverseShape(const Expr &self, std::int64_t count) {
  require(count > 0 && count <= self.rank(), "expects 'ind' to be from 1 to ", self.rank(),
          ", but it is ", count);
  Shape shape = self.shape();
  expectSquare(shape, count);
  std::ranges::rotate(shape, shape.begin() + count);
  return shape;
}

Dims withDimsLast(const Expr &self, const std::optional<Dims> &moved) {
  Dims last = wrapDims(moved.value_or(Dims()), self.rank()), order = allDims(self.rank());
  llvm::erase_if(order, [&](std::int64_t dim) { return llvm::is_contained(last, dim); });
  llvm::append_range(order, last);
  return order;
}

Shape tensorSolutionShape(const Expr &self, const Expr &other, const std::optional<Dims> &moved) {
  expectRank(other, 0, self.rank());
  Shape shape = permuteShape(self, withDimsLast(self, moved));
  expectSquare(shape, other.rank());
  return {shape.begin() + other.rank(), shape.end()};
}

} // namespace atenc::aten
