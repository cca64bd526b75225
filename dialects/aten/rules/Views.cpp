#include "dialects/aten/rules/Views.h"

using namespace mlir;

namespace atenc::aten {

Shape withNewDim(Shape shape, int64_t dim, SymInt size) {
  shape.insert(shape.begin() + wrapDim(dim, std::ssize(shape) + 1), std::move(size));
  return shape;
}

Shape withoutDim(Shape shape, int64_t dim) {
  shape.erase(shape.begin() + wrapDim(dim, std::ssize(shape)));
  return shape;
}

SymInt fromStart(const SymInt &position, const SymInt &size) {
  return position + lt(position, 0) * size;
}

Shape flattenedShape(const Expr &self, int64_t first, int64_t last) {
  first = wrapDim(first, self.rank());
  last = wrapDim(last, self.rank());
  require(first <= last, "expects 'start_dim' not to come after 'end_dim'");
  Shape shape = shapeOfRankAtLeast(self, 1);
  for (int64_t dim = last; dim > first; --dim)
    shape[first] *= shape[dim];
  shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
  return shape;
}

Shape unflattenedShape(const Expr &self, int64_t dim, Shape sizes) {
  expectRank(self, 1, Range::infinity);
  require(!sizes.empty(), "expects at least one size");
  const Shape requested = sizes;
  if (auto unknown = llvm::find(sizes, SymInt(-1)); unknown != sizes.end()) {
    *unknown = 1;
    SymInt known = numel(sizes);
    require(gt(known, 0), "cannot infer a size in ", requested);
    *unknown = floorDiv(self.size(dim), known);
  }
  require(eq(numel(sizes), self.size(dim)), "cannot unflatten size ", self.size(dim), " to ",
          requested);
  Shape shape = withoutDim(self.shape(), dim);
  shape.insert(shape.begin() + wrapDim(dim, self.rank()), sizes.begin(), sizes.end());
  return shape;
}

Shape squeezedShape(const Expr &self, const Dims &dims) {
  Dims dropped;
  for (int64_t dim : wrapDims(dims, self.rank())) {
    if (eq(self.size(dim), 1).isTrue())
      dropped.push_back(dim);
    else
      require(ne(self.size(dim), 1), "was compiled to keep dimension ", dim, ", but it has size 1");
  }
  return reducedShape(self.shape(), dropped, /*keepdim=*/false);
}

Shape shapeOfRankAtLeast(const Expr &self, int64_t rank) {
  Shape shape = self.shape();
  while (std::ssize(shape) < rank)
    shape = withNewDim(shape, shape.size() == 2 ? -1 : 0, 1);
  return shape;
}

Shape reinterpretedShape(const Expr &self, DType dtype) {
  if (bytesOf(dtype) == bytesOf(self.dtype()))
    return self.shape();
  expectRank(self, 1, Range::infinity);
  SymInt bytes = self.size(-1) * bytesOf(self.dtype());
  require(eq(mod(bytes, bytesOf(dtype)), 0), "cannot view rows of ", bytes, " bytes as ", dtype);
  return withSize(self.shape(), -1, floorDiv(bytes, bytesOf(dtype)));
}

std::vector<Meta> withShape(const std::vector<Expr> &tensors, const Shape &shape) {
  std::vector<Meta> metas;
  for (const Expr &tensor : tensors)
    metas.emplace_back(tensor.meta()).shape = shape;
  return metas;
}

Dims gridDims(int64_t count, const std::string &indexing) {
  require(indexing == "ij" || indexing == "xy", "expects 'indexing' to be 'ij' or 'xy'");
  Dims dims = allDims(count);
  if (indexing == "xy" && count > 1)
    std::swap(dims[0], dims[1]);
  return dims;
}

Shape gridShape(const std::vector<Expr> &tensors, const std::string &indexing) {
  require(!tensors.empty(), "expects at least one tensor");
  expectSameDType(tensors);
  Shape shape;
  for (int64_t dim : gridDims(std::ssize(tensors), indexing)) {
    expectRank(tensors[dim], 0, 1);
    shape.push_back(tensors[dim].numel());
  }
  return shape;
}

Dims swappedDims(const Expr &self, int64_t first, int64_t second) {
  first = wrapDim(first, self.rank());
  second = wrapDim(second, self.rank());
  Dims dims = allDims(self.rank());
  if (first != second)
    std::swap(dims[first], dims[second]);
  return dims;
}

Dims movedDims(const Expr &self, const Dims &sources, const Dims &destinations) {
  require(sources.size() == destinations.size(), "expects a destination for each source");
  Dims from = wrapDims(sources, self.rank());
  Dims to = wrapDims(destinations, self.rank());
  Dims others = allDims(self.rank());
  llvm::erase_if(others, [&](int64_t dim) { return llvm::is_contained(from, dim); });
  Dims dims;
  auto other = others.begin();
  for (int64_t dim : allDims(self.rank())) {
    auto moved = llvm::find(to, dim);
    dims.push_back(moved == to.end() ? *other++ : from[moved - to.begin()]);
  }
  return dims;
}

Shape slicedShape(const Expr &self, int64_t dim, const std::optional<SymInt> &start,
                  const std::optional<SymInt> &end, const SymInt &step) {
  expectRank(self, 1, Range::infinity);
  return withSize(self.shape(), dim, sliceBounds(self.size(dim), start, end, step).length);
}

Shape selectedShape(const Expr &self, int64_t dim, const SymInt &index) {
  expectRank(self, 1, Range::infinity);
  SymInt size = self.size(dim);
  require(both(le(-size, index), lt(index, size)), "index ", index,
          " is out of bounds for dimension ", dim, " with size ", size);
  return withoutDim(self.shape(), dim);
}

Shape narrowedShape(const Expr &self, int64_t dim, const SymInt &start, const SymInt &length) {
  expectRank(self, 1, Range::infinity);
  SymInt size = self.size(dim);
  require(both(le(-size, start), le(fromStart(start, size), size - length)), "cannot take ", length,
          " elements from position ", start, " of dimension ", dim, " with size ", size);
  return withSize(self.shape(), dim, length);
}

Shape diagonalShape(const Shape &shape, int64_t offset, int64_t dim1, int64_t dim2) {
  Dims dims = wrapDims({dim1, dim2}, std::ssize(shape));
  Shape result = reducedShape(shape, dims, /*keepdim=*/false);
  result.push_back(max(min(shape[dims[0]] + min(offset, 0), shape[dims[1]] - max(offset, 0)), 0));
  return result;
}

Shape unfoldedShape(const Expr &self, int64_t dim, const SymInt &size, const SymInt &step) {
  require(gt(step, 0), "expects a positive step, but has ", step);
  require(le(size, self.size(dim)), "expects windows of at most ", self.size(dim),
          " elements, but has ", size);
  return withNewDim(withSize(self.shape(), dim, floorDiv(self.size(dim) - size, step) + 1), -1,
                    size);
}

/// The number of results is part of the program, so it cannot depend on a symbol.
static int64_t resultCount(SymInt count, std::optional<int64_t> traced = {}) {
  if (traced && !count.isConstant()) {
    require(eq(count, *traced), "was compiled for ", *traced, " pieces, but has ", count);
    count = *traced;
  }
  constexpr int64_t limit = 1 << 20;
  Range range = count.range();
  if (range.min != range.max || range.min < 0 || range.max > limit)
    unsupported("a list of ", count, " results");
  return range.min;
}

std::vector<Shape> unboundShapes(const Expr &self, int64_t dim, std::optional<int64_t> traced) {
  expectRank(self, 1, Range::infinity);
  return std::vector(resultCount(self.size(dim), traced), withoutDim(self.shape(), dim));
}

std::vector<Shape> pieceShapes(const Expr &self, const Shape &sizes, int64_t dim) {
  expectRank(self, 1, Range::infinity);
  std::vector<Shape> shapes;
  SymInt total = 0;
  for (const SymInt &size : sizes) {
    shapes.push_back(withSize(self.shape(), dim, size));
    total += size;
  }
  require(eq(total, self.size(dim)), "expects sizes that add up to ", self.size(dim), ", but has ",
          sizes);
  return shapes;
}

/// `count` pieces of `size`, of which the last is shorter if need be.
static std::vector<Shape> evenPieces(const Expr &self, int64_t count, const SymInt &size,
                                     int64_t dim) {
  require(count > 0, "expects at least one result");
  Shape sizes(count, size);
  sizes.back() = self.size(dim) - size * (count - 1);
  return pieceShapes(self, sizes, dim);
}

std::vector<Shape> splitShapes(const Expr &self, const SymInt &size, int64_t dim,
                               std::optional<int64_t> traced) {
  require(ge(size, gt(self.size(dim), 0)), "cannot split size ", self.size(dim),
          " into pieces of size ", size);
  SymInt count = max(ceilDiv(self.size(dim), max(size, 1)), 1);
  return evenPieces(self, resultCount(count, traced), size, dim);
}

std::vector<Shape> chunkShapes(const Expr &self, int64_t chunks, int64_t dim,
                               std::optional<int64_t> traced) {
  require(chunks > 0, "expects a positive number of chunks, but has ", chunks);
  SymInt total = self.size(dim);
  SymInt size = ceilDiv(total, chunks);
  SymInt count = choose(eq(total, 0), chunks, ceilDiv(total, max(size, 1)));
  return evenPieces(self, resultCount(count, traced.value_or(chunks)), size, dim);
}

std::vector<Shape> sectionShapes(const Expr &self, int64_t sections, int64_t dim) {
  require(sections > 0, "expects a positive number of sections, but has ", sections);
  Shape sizes;
  for (int64_t section : llvm::seq(resultCount(sections)))
    sizes.push_back(ceilDiv(self.size(dim) - section, sections));
  return pieceShapes(self, sizes, dim);
}

std::vector<Shape> shapesBetween(const Expr &self, Shape cuts, int64_t dim) {
  expectRank(self, 1, Range::infinity);
  cuts.push_back(self.size(dim));
  std::vector<Shape> shapes;
  SymInt start = 0;
  for (const SymInt &end : cuts) {
    SymInt length = sliceBounds(self.size(dim), std::exchange(start, end), end, 1).length;
    shapes.push_back(withSize(self.shape(), dim, length));
  }
  return shapes;
}

std::vector<Shape> equalSectionShapes(const Expr &self, int64_t sections, int64_t dim) {
  std::vector<Shape> shapes = sectionShapes(self, sections, dim);
  require(eq(mod(self.size(dim), sections), 0), "cannot split size ", self.size(dim), " into ",
          sections, " equal sections");
  return shapes;
}

int64_t splitDim(const Expr &self, int64_t dim, int64_t leastRank) {
  expectRank(self, leastRank, Range::infinity);
  return std::min(dim, self.rank() - 1);
}

void expectStrides(const Shape &size, const Shape &stride, const std::optional<SymInt> &offset) {
  require(size.size() == stride.size(), "expects a stride for each size");
  for (const SymInt &step : stride)
    require(ge(step, 0), "expects no negative stride, but has ", stride);
  require(ge(offset.value_or(0), 0), "expects a storage offset that is not negative");
}

} // namespace atenc::aten
