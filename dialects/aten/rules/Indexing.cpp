#include "dialects/aten/rules/Indexing.h"

using namespace mlir;

namespace atenc::aten {

IndexLayout layOutIndices(const Shape &shape, const std::vector<std::optional<Shape>> &indices) {
  Shape broadcast;
  Dims indexed;
  for (auto [dim, index] : llvm::enumerate(indices)) {
    if (!index)
      continue;
    broadcast = broadcastShapes(broadcast, *index);
    indexed.push_back(static_cast<int64_t>(dim));
  }
  bool areAdjacent = !indexed.empty() && indexed.back() - indexed.front() < std::ssize(indexed);
  IndexLayout layout{reducedShape(shape, indexed, /*keepdim=*/false),
                     areAdjacent ? indexed.front() : 0, std::ssize(broadcast)};
  layout.shape.insert(layout.shape.begin() + layout.first, broadcast.begin(), broadcast.end());
  return layout;
}

static void expectIndices(const Expr &self, const std::vector<Expr> &indices) {
  require(!indices.empty(), "expects at least one index");
  int64_t dim = 0;
  for (const Expr &index : indices) {
    int64_t end = dim + (isMask(index) ? index.rank() : 1);
    require(end <= self.rank(), "has too many indices for a ", self.rank(), "-d tensor");
    if (!isMask(index))
      expectDType(index, DTypes::Index);
    else if (index.rank() == 0)
      refuse("expects a 0-d mask only as the sole index, where one value is written");
    else
      expectShape(index, Shape(self.shape().begin() + dim, self.shape().begin() + end));
    dim = end;
  }
}

Shape advancedIndexShape(const Expr &self, const std::vector<Expr> &indices) {
  expectIndices(self, indices);
  std::vector<std::optional<Shape>> shapes;
  for (const Expr &index : indices) {
    if (isMask(index))
      shapes.insert(shapes.end(), index.rank(), Shape{dataDependentSize()});
    else
      shapes.push_back(index ? std::optional(index.shape()) : std::nullopt);
  }
  return layOutIndices(self.shape(), shapes).shape;
}

void expectIndexPut(const Expr &self, const std::vector<Expr> &indices, const Expr &values) {
  if (indices.size() == 1 && isMask(indices[0]) && indices[0].rank() == 0 && values.numel() == 1)
    return expectRank(self, 1, Range::infinity);
  // With a mask, the selected count is known only in the formula, which then checks `values`.
  if (llvm::any_of(indices, isMask))
    expectIndices(self, indices);
  else
    expectBroadcastsTo(values, advancedIndexShape(self, indices));
}

void expectI64(const Expr &index) {
  require(index.dtype() == DType::I64, "expects ", index, " to have dtype i64, but it has ",
          index.dtype());
}

Shape selectionShape(const Expr &self, int64_t dim, const Expr &index) {
  expectDType(index, DTypes::Index);
  expectRank(index, 0, 1);
  if (self.rank() == 0)
    require(eq(index.numel(), 1), "expects one index into a 0-d tensor, but has ", index.numel());
  return withSize(self.shape(), dim, index.numel());
}

void expectSelection(const Expr &self, int64_t dim, const Expr &index, const Expr &source) {
  Shape shape = selectionShape(self, dim, index);
  if (self.rank() > 0 && source.rank() > 0)
    expectShape(source, shape);
  else
    require(both(eq(numel(shape), 1), eq(source.numel(), 1)), "expects ", source, " to have shape ",
            shape, ", but it has ", source.shape());
}

void expectIndexInside(const Expr &index, const Expr &tensor, std::optional<int64_t> except) {
  // Eager skips the remaining checks for an empty index.
  if (index.numel() == 0)
    return;
  expectDType(index, DTypes::Index);
  int64_t rank = std::max<int64_t>(tensor.rank(), 1);
  expectRank(index, rank == 1 ? 0 : rank, rank);
  SymInt fits = 1;
  for (int64_t dim : allDims(rank))
    if (dim != except)
      fits = both(fits, le(index.size(dim), tensor.size(dim)));
  require(fits, "expects ", index, " of shape ", index.shape(), " to fit inside ", tensor,
          " of shape ", tensor.shape());
}

void expectScatter(const Expr &self, int64_t dim, const Expr &index, const Expr &source) {
  expectSameDType({self, source});
  expectIndexInside(index, self, wrapDim(dim, self.rank()));
  if (source)
    expectIndexInside(index, source, std::nullopt);
}

void expectReduction(const std::string &reduction, ArrayRef<StringRef> known) {
  require(llvm::is_contained(known, reduction), "expects 'reduce' to be one of ",
          llvm::join(known, ", "), ", but has '", reduction, "'");
}

Shape takenShape(const Expr &self, const Expr &indices, std::optional<int64_t> dim) {
  if (!dim)
    return {indices.numel()};
  expectRank(indices, self.rank());
  return broadcastShapes(withSize(self.shape(), *dim, 1), indices.shape());
}

Shape interleavedShape(const Expr &self, const Expr &repeats, std::optional<int64_t> dim,
                       const std::optional<SymInt> &outputSize) {
  expectRank(self, dim.has_value(), Range::infinity);
  expectDType(repeats, DTypes::Index);
  expectBroadcastsTo(repeats, {dim ? self.size(*dim) : self.numel()});
  SymInt size = outputSize ? *outputSize : dataDependentSize();
  return dim ? withSize(self.shape(), *dim, size) : Shape{size};
}

} // namespace atenc::aten
