#include "dialects/aten/rules/Joining.h"

using namespace mlir;

namespace atenc::aten {

std::vector<Shape> shapesOf(const std::vector<Expr> &tensors, int64_t leastRank) {
  std::vector<Shape> shapes;
  shapes.reserve(tensors.size());
  for (const Expr &tensor : tensors)
    shapes.push_back(shapeOfRankAtLeast(tensor, leastRank));
  return shapes;
}

Shape joinedShape(std::vector<Shape> shapes, int64_t dim) {
  require(!shapes.empty(), "expects at least one tensor");
  require(!llvm::is_contained(shapes, Shape()), "cannot join a 0-d tensor");
  llvm::erase_if(shapes, isSkippedByCat);
  if (shapes.empty())
    return {0};
  const Shape &first = shapes.front();
  dim = wrapDim(dim, std::ssize(first));
  SymInt total = 0;
  for (const Shape &shape : shapes) {
    require(shape.size() == first.size() ? sameShape(withSize(shape, dim, first[dim]), first) : 0,
            "cannot join shapes ", first, " and ", shape, " along dimension ", dim);
    total += shape[dim];
  }
  return withSize(first, dim, total);
}

Shape stackedShape(const std::vector<Expr> &tensors, int64_t dim) {
  require(!tensors.empty(), "expects at least one tensor");
  for (const Expr &tensor : tensors)
    expectShape(tensor, tensors.front().shape());
  return withNewDim(tensors.front().shape(), dim, std::ssize(tensors));
}

DType joinedDType(const std::vector<Expr> &tensors) {
  DType dtype = DType::Bool;
  for (const Expr &tensor : tensors)
    if (tensor)
      dtype = promoteDTypes(dtype, tensor.dtype());
  return dtype;
}

std::vector<Shape> columnShapes(const std::vector<Expr> &tensors) {
  std::vector<Shape> shapes = shapesOf(tensors, 1);
  for (Shape &shape : shapes)
    if (shape.size() == 1)
      shape.emplace_back(1);
  return shapes;
}

void inferBlocks(Meta &result, const std::vector<Expr> &blocks) {
  result.shape = {blocks.empty(), 0};
  result.dtype = blocks.empty() ? DType::F32 : joinedDType(blocks);
  for (const Expr &block : blocks) {
    expectRank(block, 0, 2);
    for (auto [total, size] : llvm::zip(result.shape, shapeOfRankAtLeast(block, 2)))
      total += size;
  }
}

Shape longestShape(const std::vector<Expr> &sequences) {
  require(!sequences.empty(), "expects at least one sequence");
  Shape shape = sequences.front().shape();
  for (const Expr &sequence : sequences) {
    expectRank(sequence, 1, Range::infinity);
    expectShape(sequence, withSize(shape, 0, sequence.size(0)));
    shape[0] = max(shape[0], sequence.size(0));
  }
  return shape;
}

Shape withLeadingOnes(Shape shape, size_t rank) {
  shape.insert(shape.begin(), std::max(rank, shape.size()) - shape.size(), 1);
  return shape;
}

Shape tiledShape(const Expr &self, const Shape &repeats) {
  Shape shape = withLeadingOnes(self.shape(), repeats.size());
  for (auto [size, count] : llvm::zip(llvm::reverse(shape), llvm::reverse(repeats))) {
    require(ge(count, 0), "cannot repeat ", count, " times");
    size *= count;
  }
  return shape;
}

Shape repeatedShape(const Expr &self, const SymInt &repeats, std::optional<int64_t> dim,
                    const std::optional<SymInt> &outputSize) {
  require(ge(repeats, 0), "cannot repeat ", repeats, " times");
  expectRank(self, dim.has_value(), Range::infinity);
  SymInt size = (dim ? self.size(*dim) : self.numel()) * repeats;
  require(eq(outputSize.value_or(size), size), "expects 'output_size' to be ", size);
  return dim ? withSize(self.shape(), *dim, size) : Shape{size};
}

void inferDiff(Meta &result, const Expr &self, int64_t order, int64_t dim, const Expr &prepend,
               const Expr &append) {
  expectRank(self, 1, Range::infinity);
  require(order >= 0, "expects an order that is not negative, but has ", order);
  SymInt size = self.size(dim);
  for (const Expr &end : {prepend, append}) {
    if (!end)
      continue;
    expectRank(end, self.rank());
    expectShape(end, withSize(self.shape(), dim, end.size(dim)));
    size += end.size(dim);
  }
  if (order == 0)
    return;
  result.shape = withSize(self.shape(), dim, max(size - order, 0));
  result.dtype = joinedDType({self, prepend, append});
}

void expectShifts(const Expr &self, const Shape &shifts, const Dims &dims) {
  require(shifts.size() == std::max<size_t>(dims.size(), 1),
          "expects a shift for each dimension, or one shift and no dimensions");
  if (self.numel() == 0)
    return;
  expectRank(self, !dims.empty(), Range::infinity);
  for (int64_t dim : dims)
    wrapDim(dim, self.rank());
}

Shape turnedShape(const Expr &self, int64_t turns, const Dims &dims) {
  require(wrapDims(dims, self.rank()).size() == 2, "expects two dimensions, but has ", dims.size());
  return turns % 2 ? permuteShape(self, swappedDims(self, dims[0], dims[1])) : self.shape();
}

static SymInt exactQuotient(const SymInt &size, const SymInt &divisor) {
  require(eq(mod(size, divisor), 0), "expects size ", size, " to be a multiple of ", divisor);
  return floorDiv(size, divisor);
}

/// The shape before the channels, the height and the width.
static Shape batchShape(const Expr &self, int64_t factor) {
  expectRank(self, 3, Range::infinity);
  require(factor > 0, "expects a positive factor, but has ", factor);
  return {self.shape().begin(), self.shape().end() - 3};
}

Shape shuffledShape(const Expr &self, int64_t factor) {
  Shape shape = batchShape(self, factor);
  llvm::append_values(shape, exactQuotient(self.size(-3), SymInt(factor) * factor),
                      self.size(-2) * factor, self.size(-1) * factor);
  return shape;
}

Shape unshuffledShape(const Expr &self, int64_t factor) {
  Shape shape = batchShape(self, factor);
  llvm::append_values(shape, self.size(-3) * factor * factor, exactQuotient(self.size(-2), factor),
                      exactQuotient(self.size(-1), factor));
  return shape;
}

std::vector<Padding> paddingsOf(const Expr &self, const Shape &amounts) {
  require(amounts.size() % 2 == 0, "expects two paddings for each dimension, but has ", amounts);
  expectRank(self, std::ssize(amounts) / 2, Range::infinity);
  std::vector<Padding> paddings;
  for (int64_t pair : llvm::seq(std::ssize(amounts) / 2))
    paddings.push_back({self.rank() - 1 - pair, amounts[2 * pair], amounts[2 * pair + 1]});
  return paddings;
}

/// The condition that `mode` can pad a dimension of `size`.
static SymInt canPad(const std::string &mode, const SymInt &size, const Padding &padding) {
  SymInt most = max(padding.before, padding.after);
  SymInt isLeft = gt(size + padding.before + padding.after, 0);
  if (mode == "reflect")
    return both(lt(most, size), isLeft);
  if (mode == "replicate")
    return both(gt(size, 0), isLeft);
  SymInt cropped = size + min(padding.before, 0) + min(padding.after, 0);
  return le(mode == "circular" ? max(most, 0) : 0, cropped);
}

Shape paddedShape(const Expr &self, const Shape &amounts, const std::string &mode) {
  require(llvm::is_contained({"constant", "reflect", "replicate", "circular"}, mode),
          "expects the mode 'constant', 'reflect', 'replicate' or 'circular', but has '", mode,
          "'");
  std::vector<Padding> paddings = paddingsOf(self, amounts);
  if (int64_t count = std::ssize(paddings); mode != "constant") {
    require(count >= 1 && count <= 3, "pads 1 to 3 dimensions in mode '", mode, "', but has ",
            count);
    expectRank(self, count + 1, count + 2);
    if (mode != "circular")
      expectDType(self, DTypes::NotBool);
  }
  Shape shape = self.shape();
  for (const Padding &padding : paddings) {
    require(canPad(mode, shape[padding.dim], padding), "cannot pad shape ", self.shape(), " by ",
            amounts, " in mode '", mode, "'");
    shape[padding.dim] += padding.before + padding.after;
  }
  return shape;
}

Shape embeddedShape(const Expr &self, int64_t offset, int64_t dim1, int64_t dim2) {
  expectRank(self, 1, Range::infinity);
  Dims dims = wrapDims({dim1, dim2}, self.rank() + 1);
  llvm::sort(dims);
  SymInt size = self.size(-1) + max(offset, -SymInt(offset));
  return withNewDim(withNewDim(withoutDim(self.shape(), -1), dims[0], size), dims[1], size);
}

void expectShape(const Expr &operand, const Shape &shape) {
  require(sameShape(operand.shape(), shape), "expects ", operand, " to have shape ", shape,
          ", but it has ", operand.shape());
}

void inferChunks(Meta &result, const std::vector<Expr> &tensors, std::int64_t dim,
                 std::int64_t chunks) {
  require(chunks > 0 && !tensors.empty(), "expects at least one tensor and one chunk");
  result.dtype = expectSameDType(tensors);
  std::vector<Shape> shapes;
  for (const Expr &tensor : tensors) {
    expectRank(tensor, 1, Range::infinity);
    auto split = tensor.shape().begin() + wrapDim(dim, tensor.rank());
    Shape &shape = shapes.emplace_back(tensor.shape().begin(), split);
    shape.insert(shape.end(),
                 {chunks, ceilDiv(*split, chunks) * numel(Shape(split + 1, tensor.shape().end()))});
  }
  result.shape = joinedShape(shapes, -1);
}

Shape combinationsShape(const Expr &self, std::int64_t count, bool withReplacement) {
  expectRank(self, 1);
  require(count >= 0, "expects 'r' not to be negative, but it is ", count);
  if (count == 0)
    return {0};
  SymInt pool = self.size(0) + (withReplacement ? count - 1 : 0), rows = 1;
  for (std::int64_t taken : llvm::seq(count))
    rows = floorDiv(rows * max(pool - taken, 0), taken + 1);
  return {rows, count};
}

} // namespace atenc::aten
