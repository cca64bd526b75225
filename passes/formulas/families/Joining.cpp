// Most of these are gathers whose indices are arithmetic on iotas, which are as cheap as views.

#include "dialects/aten/rules/Joining.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Overflow.h"

#include "dialects/aten/ops/Joining.formulas.inc"

namespace atenc::aten {

using std::int64_t;

/// `value` in the dtype and on the device of the result.
static Expr converted(Expr value) { return conformTo(value, inferred().with(value.shape())); }

/// A tensor of `shape` that holds `part` from offset `start` along `dim`, and `rest` elsewhere.
static Expr place(Expr part, const Shape &shape, int64_t dim, const SymInt &start, Expr rest) {
  std::vector<Expr> indices = indicesOf(shape);
  if (start != 0)
    indices[dim] = indices[dim] - start;
  return primGather(converted(part), indices, {}, rest);
}

static Expr decomposeCat(const std::vector<Expr> &tensors, int64_t dim) {
  const Shape &shape = inferred().shape;
  if (numel(shape) == 0)
    return 0;
  dim = wrapDim(dim, std::ssize(shape));
  std::vector<Expr> parts = tensors;
  llvm::erase_if(parts, [](const Expr &part) { return part.numel() == 0; });
  if (parts.size() <= 1)
    return parts.empty() ? Expr(0) : parts.front();

  // A tree keeps the depth of the expression logarithmic.
  constexpr size_t longestChain = 32;
  if (parts.size() > longestChain) {
    llvm::transform(parts, parts.begin(), converted);
    auto middle = parts.begin() + std::ssize(parts) / 2;
    parts = {cat({parts.begin(), middle}, dim), cat({middle, parts.end()}, dim)};
  }
  Expr joined;
  SymInt start = shape[dim];
  for (const Expr &part : llvm::reverse(parts)) {
    start = start - part.size(dim);
    joined = place(part, shape, dim, start, joined);
  }
  return joined;
}

static Expr decomposeStack(const std::vector<Expr> &tensors, int64_t dim) {
  std::vector<Expr> parts = tensors;
  for (Expr &part : parts)
    part = unsqueeze(part, dim);
  return cat(parts, dim);
}

static Expr catOfRankAtLeast(std::vector<Expr> parts, int64_t rank, int64_t dim) {
  for (Expr &part : parts)
    part = reshapeTo(part, shapeOfRankAtLeast(part, rank));
  return cat(parts, dim);
}

static Expr decomposeHstack(const std::vector<Expr> &tensors) {
  return catOfRankAtLeast(tensors, 1, tensors[0].rank() > 1);
}
static Expr decomposeVstack(const std::vector<Expr> &tensors) {
  return catOfRankAtLeast(tensors, 2, 0);
}
static Expr decomposeDstack(const std::vector<Expr> &tensors) {
  return catOfRankAtLeast(tensors, 3, 2);
}

static Expr decomposeColumnStack(const std::vector<Expr> &tensors) {
  std::vector<Expr> columns;
  for (auto [tensor, shape] : llvm::zip(tensors, columnShapes(tensors)))
    columns.push_back(reshapeTo(tensor, shape));
  return cat(columns, 1);
}

static Expr decomposeBlockDiag(const std::vector<Expr> &tensors) {
  const SymInt &width = inferred().shape[1];
  std::vector<Expr> bands;
  SymInt start = 0;
  for (const Expr &tensor : tensors) {
    Expr block = atleast2d(tensor);
    bands.push_back(place(block, {block.size(0), width}, 1, start, converted(0)));
    start += block.size(1);
  }
  return bands.empty() ? 0 : cat(bands, 0);
}

static Expr decomposePadSequence(const std::vector<Expr> &sequences, bool batchFirst,
                                 double paddingValue, const std::string &side) {
  Shape shape = longestShape(sequences);
  std::vector<Expr> parts = sequences;
  for (Expr &part : parts)
    part = place(part, shape, 0, side == "left" ? shape[0] - part.size(0) : 0,
                 converted(paddingValue));
  return stack(parts, !batchFirst);
}

/// Inserts a dimension before each repeated one, broadcasts it, and then merges the two.
static Expr decomposeTile(Expr self, const Shape &dims) {
  size_t rank = inferred().shape.size();
  Shape narrow;
  Shape wide;
  for (auto [size, count] :
       llvm::zip(withLeadingOnes(self.shape(), rank), withLeadingOnes(dims, rank))) {
    if (count != 1) {
      narrow.emplace_back(1);
      wide.push_back(count);
    }
    narrow.push_back(size);
    wide.push_back(size);
  }
  return reshapeTo(broadcastTo(reshapeTo(self, narrow), wide), inferred().shape);
}

static Expr decomposeRepeat(Expr self, const Shape &repeats) { return tile(self, repeats); }

static Expr decomposeRepeatEach(Expr self, const SymInt &repeats, std::optional<int64_t> dim,
                                const std::optional<SymInt> &) {
  int64_t inner = dim ? wrapDim(*dim, self.rank()) + 1 : self.rank();
  return reshapeTo(broadcastTo(unsqueeze(self, inner), withNewDim(self.shape(), inner, repeats)),
                   inferred().shape);
}

static Expr decomposeDiff(Expr self, int64_t n, int64_t dim, Expr prepend, Expr append) {
  if (n == 0)
    return self;
  std::vector<Expr> parts = {prepend, self, append};
  llvm::erase_if(parts, std::logical_not());
  Expr values = cat(parts, dim);
  for (; n > 0 && values.size(dim) != 0; --n) {
    SymInt length = max(values.size(dim) - 1, 0);
    Expr later = narrow(values, dim, values.size(dim) - length, length);
    Expr earlier = narrow(values, dim, 0, length);
    values = values.dtype() == DType::Bool ? later ^ earlier : later - earlier;
  }
  return values;
}

static Expr decomposeFlip(Expr self, const Dims &dims) {
  if (self.rank() == 0)
    return self;
  std::vector<Expr> indices = indicesOf(self.shape());
  for (int64_t dim : wrapDims(dims, self.rank()))
    indices[dim] = self.size(dim) - 1 - indices[dim];
  return primGather(self, indices);
}

static Expr decomposeFlipud(Expr self) { return flip(self, {0}); }
static Expr decomposeFliplr(Expr self) { return flip(self, {1}); }

static Expr decomposeRoll(Expr self, const Shape &shifts, const Dims &dims) {
  if (self.numel() == 0)
    return self;
  if (dims.empty())
    return reshapeTo(roll(flatten(self), shifts, {0}), self.shape());
  std::vector<Expr> indices = indicesOf(self.shape());
  for (auto [shift, dim] : llvm::zip(shifts, dims)) {
    Expr &index = indices[wrapDim(dim, self.rank())];
    index = index - mod(shift, max(self.size(dim), 1));
    index = where(index < 0, index + self.size(dim), index);
  }
  return primGather(self, indices);
}

static Expr decomposeRot90(Expr self, int64_t k, const Dims &dims) {
  if (k % 2 == 0)
    return k % 4 ? flip(self, dims) : self;
  return transpose(flip(self, {dims[mod(k, 4) == 1]}), dims[0], dims[1]);
}

/// Views the last three dimensions as five, and puts those in another order.
static Expr shuffle(Expr self, const Shape &blocks, const Dims &order) {
  Shape shape(self.shape().begin(), self.shape().end() - 3);
  Dims dims = allDims(std::ssize(shape));
  for (int64_t dim : order)
    dims.push_back(std::ssize(shape) + dim);
  llvm::append_range(shape, blocks);
  return reshapeTo(permute(view(self, shape), dims), inferred().shape);
}

static Expr decomposePixelShuffle(Expr self, int64_t factor) {
  const SymInt &channels = inferred().shape[self.rank() - 3];
  return shuffle(self, {channels, factor, factor, self.size(-2), self.size(-1)}, {0, 3, 1, 4, 2});
}

static Expr decomposePixelUnshuffle(Expr self, int64_t factor) {
  auto sizes = inferred().shape.rbegin();
  return shuffle(self, {self.size(-3), sizes[1], factor, sizes[0], factor}, {0, 2, 4, 1, 3});
}

static Expr decomposeChannelShuffle(Expr self, const SymInt &groups) {
  return reshapeTo(transpose(unflatten(self, 1, {groups, -1}), 1, 2), self.shape());
}

/// The source index for `position`, which may lie in the padding outside [0, size).
static Expr paddedIndex(Expr position, const SymInt &size, const Padding &padding,
                        const std::string &mode) {
  if (mode == "reflect")
    return size - 1 - abs(size - 1 - abs(position));
  if (mode == "replicate")
    return minimum(maximum(position, 0), size - 1);
  if (mode == "constant")
    return position;
  SymInt first = max(-padding.before, 0);
  SymInt end = size + min(padding.after, 0);
  return where(position < first, position + (end - first),
               where(position >= end, position - (end - first), position));
}

static Expr padded(Expr self, const Shape &amounts, const std::string &mode, Expr value = {}) {
  std::vector<Expr> indices = indicesOf(inferred().shape);
  for (const Padding &padding : paddingsOf(self, amounts))
    if (Expr &index = indices[padding.dim]; padding.before != 0 || padding.after != 0)
      index = paddedIndex(index - padding.before, self.size(padding.dim), padding, mode);
  return primGather(self, indices, {}, value);
}

static Expr decomposePad(Expr self, const Shape &pad, const std::string &mode,
                         std::optional<double> value) {
  return mode == "constant" ? constantPadNd(self, pad, value.value_or(0)) : padded(self, pad, mode);
}

static Expr decomposeConstantPadNd(Expr self, const Shape &pad, Expr value) {
  bool grows = llvm::any_of(pad, [](const SymInt &width) { return gt(width, 0).isTrue(); });
  if (value && grows)
    value = checkedCast(value, self.dtype());
  return pad.empty() ? self : padded(self, pad, "constant", converted(value ? value : 0));
}

static Expr decomposeReflectionPad1d(Expr self, const Shape &padding) {
  return padded(self, padding, "reflect");
}
static Expr decomposeReflectionPad2d(Expr self, const Shape &padding) {
  return padded(self, padding, "reflect");
}
static Expr decomposeReflectionPad3d(Expr self, const Shape &padding) {
  return padded(self, padding, "reflect");
}
static Expr decomposeReplicationPad1d(Expr self, const Shape &padding) {
  return padded(self, padding, "replicate");
}
static Expr decomposeReplicationPad2d(Expr self, const Shape &padding) {
  return padded(self, padding, "replicate");
}
static Expr decomposeReplicationPad3d(Expr self, const Shape &padding) {
  return padded(self, padding, "replicate");
}

/// The diagonal that each element of a matrix lies on.
static Expr diagonalsOf(Expr matrices) {
  return iota(matrices.size(-1), 1, 2) - iota(matrices.size(-2), 0, 2);
}

static Expr decomposeTril(Expr self, const SymInt &diagonal) {
  return where(diagonalsOf(self) <= diagonal, self, converted(0));
}

static Expr decomposeTriu(Expr self, const SymInt &diagonal) {
  return where(diagonalsOf(self) >= diagonal, self, converted(0));
}

static Expr decomposeFillDiagonal(Expr self, Expr value, bool wrap) {
  std::vector<Expr> indices = indicesOf(self.shape());
  Expr row = wrap && self.rank() == 2 ? fmod(indices[0], self.size(1) + 1) : indices[0];
  Expr isFilled = true;
  for (const Expr &index : llvm::drop_begin(indices))
    isFilled = isFilled & eq(index, row);
  return where(isFilled, converted(value), self);
}

static Expr decomposeDiagflat(Expr self, int64_t offset) {
  return diagEmbed(flatten(self), offset);
}

static Expr decomposeDiagEmbed(Expr self, int64_t offset, int64_t dim1, int64_t dim2) {
  return diagonalScatter(newZeros(self, inferred().shape), self, offset, dim1, dim2);
}

static Expr decomposeDiag(Expr self, int64_t offset) {
  return self.rank() == 1 ? diagEmbed(self, offset) : diagonal(self, offset);
}

static Expr decomposeSliceScatter(Expr self, Expr src, int64_t dim,
                                  const std::optional<SymInt> &start,
                                  const std::optional<SymInt> &end, const SymInt &step) {
  dim = wrapDim(dim, self.rank());
  auto [first, length] = sliceBounds(self.size(dim), start, end, step);
  if (length == self.size(dim))
    return src;
  if (step == 1)
    return place(src, self.shape(), dim, first, self);
  std::vector<Expr> indices = indicesOf(self.shape());
  Expr distance = indices[dim] - first;
  indices[dim] = div(distance, step, "floor");
  return primGather(converted(src), indices, eq(indices[dim] * step, distance), self);
}

static Expr decomposeSelectScatter(Expr self, Expr src, int64_t dim, const SymInt &index) {
  Expr isSelected = eq(iota(self.size(dim), dim, self.rank()), fromStart(index, self.size(dim)));
  return where(isSelected, unsqueeze(converted(src), dim), self);
}

static Expr decomposeDiagonalScatter(Expr self, Expr src, int64_t offset, int64_t dim1,
                                     int64_t dim2) {
  Dims dims = wrapDims({dim1, dim2}, self.rank());
  std::vector<Expr> outer = indicesOf(self.shape());
  std::vector<Expr> indices;
  for (int64_t dim : allDims(self.rank()))
    if (!llvm::is_contained(dims, dim))
      indices.push_back(outer[dim]);
  indices.push_back(outer[dims[offset < 0]]);
  return primGather(converted(src), indices, eq(outer[dims[1]] - outer[dims[0]], offset), self);
}

static Expr decomposeAsStridedScatter(Expr, Expr, const Shape &, const Shape &,
                                      const std::optional<SymInt> &) {
  refuse("depends on strides, so --aten-functionalize must run first");
}

static Expr decomposeChunkCat(const std::vector<Expr> &tensors, std::int64_t dim,
                              std::int64_t numChunks) {
  std::vector<Expr> parts;
  for (const Expr &tensor : tensors) {
    Expr rows = flatten(tensor, dim);
    SymInt row = numel(Shape(tensor.shape().begin() + rows.rank(), tensor.shape().end()));
    SymInt chunk = ceilDiv(tensor.size(dim), numChunks) * row;
    parts.push_back(unflatten(constantPadNd(rows, {0, numChunks * chunk - rows.size(-1)}), -1,
                              {numChunks, chunk}));
  }
  return cat(parts, -1);
}

static Expr decomposeCartesianProd(const std::vector<Expr> &tensors) {
  return asResult(stack(meshgrid(tensors), -1));
}

static Expr decomposeCombinations(Expr self, std::int64_t r, bool withReplacement) {
  if (r == 0)
    return 0;
  Shape choices(r, self.size(0));
  std::vector<Expr> indices = indicesOf(choices);
  Expr isInOrder = broadcastTo(castTo(true, DType::Bool), choices);
  for (auto [earlier, later] : llvm::zip(indices, llvm::drop_begin(indices)))
    isInOrder = isInOrder & (withReplacement ? earlier <= later : earlier < later);
  return primGather(self, {nonzeroStatic(isInOrder, inferred().shape[0])});
}

} // namespace atenc::aten
