#include "dialects/aten/rules/Statistics.h"

namespace atenc::aten {

Shape quantilesShape(const Expr &self, const Expr &q, std::optional<std::int64_t> dim, bool keepdim,
                     const std::string &interpolation) {
  require(self.dtype() == DType::F32 || self.dtype() == DType::F64, "expects f32 or f64, but has ",
          self.dtype());
  require(gt(self.numel(), 0), "expects elements, but has shape ", self.shape());
  require(llvm::is_contained({"linear", "lower", "higher", "midpoint", "nearest"}, interpolation),
          "expects 'interpolation' to be linear, lower, higher, midpoint or nearest, but it is '",
          interpolation, "'");
  expectRank(q, 0, 1);
  if (!q.isNumber())
    expectSameDType({self, q});
  Shape shape = q.shape();
  llvm::append_range(shape, reducedShape(self.shape(), reducedDims(self, dim), keepdim));
  return shape;
}

Shape binCounts(const SymInt &axes, const Dims &counts,
                const std::optional<std::vector<double>> &range) {
  Shape shape(counts.begin(), counts.end());
  if (counts.size() == 1 && axes.isConstant())
    shape.assign(axes.offset(), counts.front());
  require(eq(std::ssize(shape), axes), "expects bins for ", axes, " coordinates, but has ",
          shape.size());
  require(!range || range->size() == 2 * shape.size(), "expects ", 2 * shape.size(),
          " numbers in 'range'");
  return shape;
}

Shape binCounts(const SymInt &axes, const std::vector<Expr> &edges) {
  require(eq(std::ssize(edges), axes), "expects bins for ", axes, " coordinates, but has ",
          edges.size());
  Shape shape;
  for (const Expr &along : edges) {
    expectRank(along, 1);
    shape.push_back(along.size(0) - 1);
  }
  return shape;
}

void inferHistogram(Inference &result, const Expr &self, const Shape &points, const Expr &weight,
                    const Shape &counts, bool hasCounts, bool hasEdges) {
  expectDType(self, DTypes::Float);
  expectSameDType({self, weight});
  if (weight)
    require(eq(weight.numel(), numel(points)), "expects a weight for each of ", numel(points),
            " points, but has ", weight.numel());
  std::vector<Meta> metas(hasCounts, result.with(counts));
  for (const SymInt &count : counts) {
    require(gt(count, 0), "expects at least one bin, but has ", count);
    if (hasEdges)
      metas.push_back(result.with(Shape{count + 1}));
  }
  require(!metas.empty(), "expects at least one coordinate");
  give(result, metas);
}

Shape stepsShape(const Expr &y, const Expr &x, std::int64_t dim) {
  expectDType(y, DTypes::NotBool);
  expectDType(x, DTypes::NotBool);
  expectRank(y, 1, Range::infinity);
  dim = wrapDim(dim, y.rank());
  SymInt steps = max(y.size(dim) - 1, 0);
  Shape shape = withSize(y.shape(), dim, steps);
  if (!x || y.size(dim) == 0)
    return shape;
  expectRank(x, 1, y.rank());
  std::int64_t along = x.rank() == 1 ? 0 : dim - y.rank();
  require(eq(x.size(along), y.size(dim)), "expects a position for each of ", y.size(dim),
          " heights, but has ", x.size(along));
  return x.rank() == 1 ? shape : broadcastShapes(shape, withSize(x.shape(), along, steps));
}

Dims differencedDims(const Expr &self, const std::optional<Dims> &dims, std::int64_t edgeOrder) {
  require(self.dtype() != DType::U8 && self.dtype() != DType::Bool,
          "expects signed numbers, but has ", self.dtype());
  require(edgeOrder == 1 || edgeOrder == 2, "expects 'edge_order' to be 1 or 2, but it is ",
          edgeOrder);
  Dims chosen = dims ? wrapDims(*dims, self.rank()) : allDims(self.rank());
  for (std::int64_t dim : chosen)
    require(gt(self.size(dim), edgeOrder), "expects more than ", edgeOrder,
            " elements in dimension ", dim);
  return chosen;
}

} // namespace atenc::aten
