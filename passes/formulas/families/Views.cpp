#include "dialects/aten/rules/Views.h"
#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Views.formulas.inc"

namespace atenc::aten {

using std::int64_t;
using MaybeCount = std::optional<int64_t>;

static Expr decomposeAlias(Expr self) { return self; }
static Expr decomposeReshape(Expr self, const Shape &) { return asResult(self); }
static Expr decomposeReshapeAs(Expr self, Expr other) { return reshape(self, other.shape()); }
static Expr decomposeViewAs(Expr self, Expr) { return asResult(self); }
static Expr decomposeReshapeAlias(Expr self, const Shape &, const Shape &) {
  return asResult(self);
}
static Expr decomposeFlatten(Expr self, int64_t, int64_t) {
  return reshape(self, inferred().shape);
}
static Expr decomposeUnflatten(Expr self, int64_t, const Shape &) { return asResult(self); }
static Expr decomposeRavel(Expr self) { return asResult(contiguous(self)); }
static Expr decomposeUnsqueeze(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueeze(Expr self) { return asResult(self); }
static Expr decomposeSqueezeDim(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueezeDims(Expr self, const Dims &) { return asResult(self); }
static Expr decomposeAtleast1d(Expr self) { return asResult(self); }
static Expr decomposeAtleast2d(Expr self) { return asResult(self); }
static Expr decomposeAtleast3d(Expr self) { return asResult(self); }

static std::vector<Expr> decomposeAtleastEach(const std::vector<Expr> &tensors) {
  std::vector<Expr> views;
  for (auto [position, tensor] : llvm::enumerate(tensors))
    views.push_back(asResult(tensor, position));
  return views;
}

static DType integerOfSize(DType dtype) {
  constexpr std::array integers{DType::U8, DType::I16, DType::I32, DType::I64};
  return integers[llvm::Log2_64(bytesOf(dtype))];
}

/// Bitcasts to a dtype of equal size. At least one of the two dtypes is an integer.
static Expr sameBits(Expr value, DType dtype) {
  if (isFloat(value.dtype()) || isFloat(dtype))
    return primBitcast(value, dtype);
  if (dtype == DType::Bool)
    value = primCheck(value, value <= 1, "expects bytes of 0 or 1 to view as bool");
  return castTo(value, dtype);
}

/// Little-endian: the narrow parts of a wider element lie in memory from its lowest bits up.
static Expr decomposeViewDType(Expr self, DType dtype) {
  if (dtype == self.dtype())
    return self;
  if (isComplex(self.dtype()))
    return asResult(viewDType(flatten(viewAsReal(self), self.rank() ? -2 : -1), dtype));
  if (isComplex(dtype))
    return viewAsComplex(
        reshapeTo(viewDType(atleast1d(self), realDType(dtype)), storedMeta(inferred()).shape));
  DType integer = integerOfSize(dtype);
  Expr bits = sameBits(self, integerOfSize(self.dtype()));
  int64_t from = 8 * bytesOf(self.dtype());
  int64_t to = 8 * bytesOf(dtype);
  if (to < from) {
    bits = asResult(
        bitwiseRightShift(unsqueeze(bits, -1), castTo(iota(from / to) * to, bits.dtype())));
  } else if (to > from) {
    Expr parts = castTo(bits, integer) & ((int64_t{1} << from) - 1);
    parts = reshapeTo(parts, withNewDim(inferred().shape, -1, to / from));
    bits = select(parts, -1, 0);
    for (int64_t part : llvm::seq<int64_t>(1, to / from))
      bits = bits | bitwiseLeftShift(select(parts, -1, part), part * from);
  }
  return sameBits(castTo(bits, integer), dtype);
}

// Every formula's results are broadcast.
static Expr decomposeExpandAs(Expr self, Expr) { return self; }
static std::vector<Expr> decomposeBroadcastTensors(const std::vector<Expr> &tensors) {
  return tensors;
}

static std::vector<Expr> decomposeMeshgrid(const std::vector<Expr> &tensors,
                                           const std::string &indexing) {
  std::vector<Expr> grids;
  for (auto [tensor, dim] : llvm::zip(tensors, gridDims(std::ssize(tensors), indexing)))
    grids.push_back(reshapeTo(tensor, withSize(Shape(tensors.size(), 1), dim, tensor.numel())));
  return grids;
}

static Expr permuteTo(Expr self, const Dims &dims) {
  return std::ranges::is_sorted(dims) ? self : permute(self, dims);
}

static Expr decomposeTranspose(Expr self, int64_t dim0, int64_t dim1) {
  return permuteTo(self, swappedDims(self, dim0, dim1));
}

static Expr decomposeSwapaxes(Expr self, int64_t axis0, int64_t axis1) {
  return transpose(self, axis0, axis1);
}
static Expr decomposeT(Expr self) { return transpose(self, 0, -1); }
static Expr decomposeMatrixTranspose(Expr self) {
  return self.rank() ? transpose(self, -2, -1) : self;
}

static Expr decomposeNumpyTranspose(Expr self) {
  Dims dims = allDims(self.rank());
  return permuteTo(self, {dims.rbegin(), dims.rend()});
}

static Expr decomposeMovedim(Expr self, int64_t source, int64_t destination) {
  return movedims(self, {source}, {destination});
}

static Expr decomposeMovedims(Expr self, const Dims &source, const Dims &destination) {
  return permuteTo(self, movedDims(self, source, destination));
}

static Expr decomposeNarrow(Expr self, int64_t dim, const SymInt &start, const SymInt &length) {
  SymInt first = fromStart(start, self.size(dim));
  return length == self.size(dim) ? self : slice(self, dim, first, first + length);
}

static Expr decomposeNarrowAt(Expr self, int64_t dim, Expr start, const SymInt &length) {
  SymInt size = self.size(dim);
  Expr first = castTo(start, DType::I64);
  first = where(first < 0, first + size, first);
  const SymInt &position = inferred().symbols.front();
  primBind(primCheck(first, (first >= 0) & (first <= size - length),
                     "expects 'start' and 'length' to lie inside the dimension"),
           position);
  return narrow(self, dim, position, length);
}

static Expr decomposeSelect(Expr self, int64_t dim, const SymInt &index) {
  return asResult(narrow(self, dim, index, 1));
}

static std::vector<Expr> decomposeUnbind(Expr self, int64_t dim, MaybeCount) {
  std::vector<Expr> parts;
  for (int64_t index : llvm::seq(std::ssize(inferred().all)))
    parts.push_back(select(self, dim, index));
  return parts;
}

/// Successive slices with the sizes of the results.
static std::vector<Expr> pieces(Expr self, int64_t dim) {
  std::vector<Expr> parts;
  SymInt start = 0;
  for (const Meta &part : inferred().all) {
    const SymInt &length = part.shape[wrapDim(dim, self.rank())];
    parts.push_back(narrow(self, dim, start, length));
    start += length;
  }
  return parts;
}

static std::vector<Expr> decomposeSplit(Expr self, const SymInt &, int64_t dim, MaybeCount) {
  return pieces(self, dim);
}
static std::vector<Expr> decomposeSplitWithSizes(Expr self, const Shape &, int64_t dim) {
  return pieces(self, dim);
}
static std::vector<Expr> decomposeSplitSizes(Expr self, const Shape &, int64_t dim) {
  return pieces(self, dim);
}
static std::vector<Expr> decomposeChunk(Expr self, int64_t, int64_t dim, MaybeCount) {
  return pieces(self, dim);
}
static std::vector<Expr> decomposeTensorSplit(Expr self, int64_t, int64_t dim) {
  return pieces(self, dim);
}

static std::vector<Expr> decomposeTensorSplitAt(Expr self, const Shape &indices, int64_t dim) {
  std::vector<Expr> parts;
  SymInt start = 0;
  for (const SymInt &end : indices)
    parts.push_back(slice(self, dim, std::exchange(start, end), end));
  parts.push_back(slice(self, dim, start));
  return parts;
}

template <int dim>
static std::vector<Expr> decomposeSplitEvenly(Expr self, int64_t) {
  return pieces(self, splitDim(self, dim));
}

template <int dim>
static std::vector<Expr> decomposeSplitAt(Expr self, const Shape &indices) {
  return tensorSplitAt(self, indices, splitDim(self, dim));
}

static Expr decomposeDiagonal(Expr self, int64_t offset, int64_t dim1, int64_t dim2) {
  std::vector<Expr> outer = indicesOf(inferred().shape);
  std::vector<Expr> indices;
  auto next = outer.begin();
  for (int64_t dim : allDims(self.rank())) {
    if (dim == wrapDim(dim1, self.rank()))
      indices.push_back(outer.back() - min(offset, 0));
    else if (dim == wrapDim(dim2, self.rank()))
      indices.push_back(outer.back() + max(offset, 0));
    else
      indices.push_back(*next++);
  }
  return primGather(self, indices);
}

static Expr decomposeLinalgDiagonal(Expr self, int64_t offset, int64_t dim1, int64_t dim2) {
  return diagonal(self, offset, dim1, dim2);
}

static Expr decomposeUnfold(Expr self, int64_t dimension, const SymInt &, const SymInt &step) {
  if (self.rank() == 0)
    return self;
  std::vector<Expr> indices = indicesOf(inferred().shape);
  Expr &window = indices[wrapDim(dimension, self.rank())];
  window = window * step + indices.back();
  indices.pop_back();
  return primGather(self, indices);
}

static Expr decomposeAsStrided(Expr, const Shape &, const Shape &, const std::optional<SymInt> &) {
  refuse("depends on strides, so --aten-functionalize must run first");
}

static Expr decomposeUnsqueezeInPlace(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueezeInPlace(Expr self) { return asResult(self); }
static Expr decomposeSqueezeDimInPlace(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueezeDimsInPlace(Expr self, const Dims &) { return asResult(self); }
static Expr decomposeTransposeInPlace(Expr self, int64_t dim0, int64_t dim1) {
  return transpose(self, dim0, dim1);
}
static Expr decomposeTInPlace(Expr self) { return t(self); }

static Expr decomposeAsStridedInPlace(Expr self, const Shape &size, const Shape &stride,
                                      const std::optional<SymInt> &offset) {
  return asStrided(self, size, stride, offset);
}

static Expr decomposeResizeInPlace(Expr self, const Shape &size) {
  if (size == self.shape())
    return self;
  if (self.numel() == 0)
    return newEmpty(self, size);
  if (gt(numel(size), self.numel()).isTrue())
    unsupported("growing a tensor that has elements");
  return asStrided(self, size, rowMajorStrides(size));
}

// These expand after functionalization, when nothing writes and a view is as good as a copy.
static Expr decomposeViewCopy(Expr self, const Shape &) { return asResult(self); }
static Expr decomposePermuteCopy(Expr self, const Dims &dims) { return permute(self, dims); }
static Expr decomposeExpandCopy(Expr self, const Shape &, bool) { return self; }
static Expr decomposeUnsqueezeCopy(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueezeCopy(Expr self) { return asResult(self); }
static Expr decomposeSqueezeDimCopy(Expr self, int64_t) { return asResult(self); }
static Expr decomposeSqueezeDimsCopy(Expr self, const Dims &) { return asResult(self); }
static Expr decomposeTransposeCopy(Expr self, int64_t dim0, int64_t dim1) {
  return transpose(self, dim0, dim1);
}
static Expr decomposeTCopy(Expr self) { return t(self); }
static Expr decomposeSelectCopy(Expr self, int64_t dim, const SymInt &index) {
  return select(self, dim, index);
}
static std::vector<Expr> decomposeUnbindCopy(Expr self, int64_t dim, MaybeCount count) {
  return unbind(self, dim, count);
}
static std::vector<Expr> decomposeSplitCopy(Expr self, const SymInt &, int64_t dim, MaybeCount) {
  return pieces(self, dim);
}
static std::vector<Expr> decomposeSplitWithSizesCopy(Expr self, const Shape &, int64_t dim) {
  return pieces(self, dim);
}

static Expr decomposeSliceCopy(Expr self, int64_t dim, const std::optional<SymInt> &start,
                               const std::optional<SymInt> &end, const SymInt &step) {
  return slice(self, dim, start, end, step);
}

static Expr decomposeNarrowCopy(Expr self, int64_t dim, const SymInt &start, const SymInt &length) {
  return narrow(self, dim, start, length);
}

static Expr decomposeDiagonalCopy(Expr self, int64_t offset, int64_t dim1, int64_t dim2) {
  return diagonal(self, offset, dim1, dim2);
}

static Expr decomposeUnfoldCopy(Expr self, int64_t dimension, const SymInt &size,
                                const SymInt &step) {
  return unfold(self, dimension, size, step);
}

/// --aten-functionalize expands this op while aliasing still matters, so it needs a real copy.
static Expr decomposeAsStridedCopy(Expr self, const Shape &size, const Shape &stride,
                                   const std::optional<SymInt> &offset) {
  return clone(asStrided(self, size, stride, offset));
}

} // namespace atenc::aten
