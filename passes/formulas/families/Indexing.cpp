#include "dialects/aten/rules/Indexing.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Overflow.h"

#include "dialects/aten/ops/Indexing.formulas.inc"

namespace atenc::aten {

using std::int64_t;

constexpr const char *outOfBounds =
    "index {value} is out of bounds for dimension {dim} with size {bound}";

/// Indices and single values may come from the CPU.
static Expr onDevice(Expr value, DType dtype) {
  return conformTo(value, {value.shape(), dtype, inferred().device});
}

static Expr reduceAll(Expr values, const std::string &combiner) {
  return reshapeTo(primReduce(values, allDims(values.rank()), combiner), {});
}

/// Binds the op's data-dependent result size to the value of `size`.
static SymInt bindSize(Expr size) {
  primBind(size, inferred().symbols.front());
  return inferred().symbols.front();
}

/// The first `count` of the vector's elements that are `selected`, and then `fill`. Each goes to
/// the place that the running count gives.
static Expr compact(Expr values, Expr selected, const SymInt &count, Expr fill) {
  return primScatter(broadcastTo(castTo(fill, values.dtype()), {count}), {cumsum(selected, 0) - 1},
                     values, selected, {}, {}, /*wrap=*/false, /*distinct=*/true);
}

/// The indices of `torch.gather`: `index` along `dim`, and iotas along the other dimensions.
static std::vector<Expr> indicesAlong(Expr index, int64_t dim) {
  std::vector<Expr> indices = indicesOf(shapeOfRankAtLeast(index, 1));
  indices[wrapDim(dim, index.rank())] = atleast1d(index);
  return indices;
}

/// The index of every element of `self` that the vector `index` selects along `dim`.
static std::vector<Expr> selectedIndices(Expr self, int64_t dim, Expr index) {
  Shape shape = shapeOfRankAtLeast(self, 1);
  std::vector<Expr> indices = indicesOf(shape);
  indices[wrapDim(dim, self.rank())] =
      reshapeTo(index, withSize(Shape(shape.size(), 1), dim, index.numel()));
  return indices;
}

namespace {

/// Advanced indices, as the operands of a gather or a scatter.
struct Subscript {
  /// The tensor, in which the dimensions under each mask are merged.
  Expr tensor;
  std::vector<Expr> indices;
  Shape shape;
  /// Unset if all indices are masks, which cannot be out of bounds. Without a check, an unused
  /// gather can be erased.
  std::optional<std::string> error;
};

} // namespace

static Subscript subscript(Expr self, const std::vector<Expr> &given) {
  Subscript result{.tensor = self};
  std::vector<Expr> &indices = result.indices;
  std::vector<std::optional<Shape>> shapes;
  for (Expr index : given) {
    if (isMask(index)) {
      int64_t dim = std::ssize(indices);
      result.tensor = flatten(result.tensor, dim, dim + index.rank() - 1);
      index = squeezeDim(nonzero(flatten(onDevice(index, DType::Bool))), 1);
    } else if (index) {
      index = onDevice(index, index.dtype());
      result.error = outOfBounds;
    }
    indices.push_back(index);
    shapes.push_back(index ? std::optional(index.shape()) : std::nullopt);
  }

  IndexLayout layout = layOutIndices(result.tensor.shape(), shapes);
  int64_t rank = std::ssize(layout.shape);
  int64_t sliced = 0;
  indices.resize(result.tensor.rank());
  for (Expr &index : indices) {
    if (index) {
      Shape shape = index.shape();
      shape.insert(shape.end(), rank - layout.first - layout.rank, 1);
      index = reshapeTo(index, shape);
    } else {
      int64_t dim = sliced + (sliced < layout.first ? 0 : layout.rank);
      index = iota(layout.shape[dim], dim, rank);
      ++sliced;
    }
  }
  result.shape = layout.shape;
  return result;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

/// Eager checks the index even if the selected slices are empty, in which case the gather would
/// read nothing and so check nothing.
static void checkIfNothingIsRead(Expr index, Expr source, int64_t dim) {
  if (!gt(numel(withSize(source.shape(), dim, 1)), 0).isTrue())
    primGather(iota(source.size(dim)), {index}, {}, {},
               "index {value} is out of bounds for a dimension of size {bound}");
}

static Expr decomposeIndex(Expr self, const std::vector<Expr> &indices) {
  if (indices.size() == 1 && isMask(indices[0]) && indices[0].rank() == self.rank() &&
      self.rank() > 0) {
    Expr selected = flatten(onDevice(indices[0], DType::Bool));
    return compact(flatten(self), selected,
                   bindSize(reduceAll(castTo(selected, DType::I64), "add")), 0);
  }
  Subscript at = subscript(self, indices);
  return primGather(at.tensor, at.indices, {}, {}, at.error, /*wrap=*/at.error.has_value());
}

static Expr decomposeEmbedding(Expr weight, Expr indices, const SymInt &, bool, bool) {
  checkIfNothingIsRead(indices, weight, 0);
  return primGather(weight, {unsqueeze(indices, -1), iota(weight.size(1))}, {}, {},
                    "index {value} is out of bounds for an embedding of {bound} rows");
}

static Expr decomposeIndexSelect(Expr self, int64_t dim, Expr index) {
  checkIfNothingIsRead(index, self, dim);
  return asResult(
      primGather(atleast1d(self), selectedIndices(self, dim, index), {}, {}, outOfBounds));
}

static Expr decomposeGather(Expr self, int64_t dim, Expr index, bool) {
  if (index.numel() == 0)
    return 0;
  return asResult(primGather(atleast1d(self), indicesAlong(index, dim), {}, {}, outOfBounds));
}

static Expr decomposeTake(Expr self, Expr index) {
  return primGather(flatten(self), {index}, {}, {}, outOfBounds, /*wrap=*/true);
}

static Expr decomposeTakeAlongDim(Expr self, Expr indices, std::optional<int64_t> dim) {
  if (!dim)
    return gather(flatten(self), 0, flatten(indices));
  const Shape &shape = inferred().shape;
  // Eager takes these indices modulo the size, so none is out of bounds.
  SymInt size = max(self.size(*dim), 1);
  indices = indices - div(indices, size, "floor") * size;
  return gather(broadcastTo(self, withSize(shape, *dim, self.size(*dim))), *dim,
                broadcastTo(indices, shape));
}

static Expr decomposeMaskedSelect(Expr self, Expr mask) {
  Shape shape = broadcastShapes({self, mask});
  return index(flatten(broadcastTo(self, shape)), {flatten(broadcastTo(mask, shape))});
}

static Expr decomposeNonzero(Expr self) {
  Expr selected = castTo(self, DType::Bool);
  return nonzeroStatic(selected, bindSize(reduceAll(castTo(selected, DType::I64), "add")));
}

/// Compacts the positions, and then splits each into its coordinates.
static Expr decomposeNonzeroStatic(Expr self, const SymInt &size, int64_t fillValue) {
  if (self.rank() == 0)
    return fillValue;
  Expr selected = flatten(castTo(self, DType::Bool));
  bool isVector = self.rank() == 1;
  Expr positions = compact(iota(selected.size(0)), selected, size, isVector ? fillValue : -1);
  if (isVector)
    return asResult(positions);
  std::vector<Expr> coordinates(self.rank());
  Expr rest = positions;
  for (int64_t dim = self.rank() - 1; dim > 0; --dim) {
    SymInt length = max(self.size(dim), 1);
    Expr outer = div(rest, length, "trunc");
    coordinates[dim] = rest - outer * length;
    rest = outer;
  }
  coordinates[0] = rest;
  return where(unsqueeze(positions, 1) < 0, fillValue, stack(coordinates, 1));
}

static std::vector<Expr> decomposeNonzeroColumns(Expr self) {
  return unbind(nonzero(atleast1d(self)), 1);
}

static std::vector<Expr> decomposeWhereColumns(Expr condition) { return nonzeroColumns(condition); }

static Expr decomposeOneHot(Expr self, const SymInt &numClasses) {
  SymInt classes = numClasses;
  if (classes == -1) {
    require(gt(self.numel(), 0), "cannot infer the number of classes from no elements");
    classes = bindSize(maximum(reduceAll(self, "max"), 0) + 1);
  }
  require(gt(classes, 0), "expects at least one class");
  self = primCheck(self, (self >= 0) & (self < classes),
                   "expects classes from 0 to 'num_classes' - 1");
  return eq(unsqueeze(self, -1), iota(classes));
}

/// Position j repeats the element whose index is the number of runs that have ended by j.
static Expr decomposeRepeatPositions(Expr repeats, const std::optional<SymInt> &outputSize) {
  repeats = castTo(primCheck(repeats, repeats >= 0, "expects no negative count"), DType::I64);
  Expr total = reduceAll(repeats, "add");
  if (outputSize)
    primCheck(total, eq(total, *outputSize), "expects 'output_size' to be the sum of the counts");
  else
    bindSize(total);
  Expr ends = primScatter(newZeros(repeats, inferred().shape), {cumsum(repeats, 0)},
                          onesLike(repeats), {}, "add");
  return cumsum(ends, 0);
}

static Expr decomposeRepeatInterleave(Expr self, Expr repeats, std::optional<int64_t> dim,
                                      const std::optional<SymInt> &outputSize) {
  int64_t along = dim.value_or(0);
  self = dim ? self : flatten(self);
  Expr positions = repeatPositions(broadcastTo(repeats, {self.size(along)}), outputSize);
  return primGather(self, selectedIndices(self, along, positions));
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

static std::optional<std::string> addIf(bool accumulate) {
  return accumulate ? std::optional<std::string>("add") : std::nullopt;
}

/// The mask in `indices`, shaped to broadcast against `self`, if it is the only index.
static Expr onlyMask(Expr self, const std::vector<Expr> &indices) {
  auto mask = llvm::find_if(indices, isMask);
  if (mask == indices.end() ||
      llvm::count_if(indices, std::logical_not()) + 1 != std::ssize(indices))
    return {};
  Shape shape = mask->shape();
  shape.resize(self.rank() - (mask - indices.begin()), 1);
  return reshapeTo(onDevice(*mask, DType::Bool), shape);
}

static Expr decomposeIndexPut(Expr self, const std::vector<Expr> &indices, Expr values,
                              bool accumulate, bool) {
  values = onDevice(checkedCast(values, self.dtype()), self.dtype());
  // If all positions that the mask selects get the same values, a `where` avoids counting them.
  if (Expr mask = onlyMask(self, indices)) {
    int64_t trailing = mask.rank() - llvm::find_if(indices, isMask)->rank();
    if (values.rank() <= trailing || values.numel() == 1) {
      values = values.numel() == 1 ? reshapeTo(values, {}) : values;
      expectBroadcastsTo(Expr(values.value(), "values"), self.shape());
      return where(mask, accumulate ? self + values : values, self);
    }
  }
  Subscript at = subscript(self, indices);
  expectBroadcastsTo(Expr(values.value(), "values"), at.shape);
  return asResult(primScatter(at.tensor, at.indices, values, {}, addIf(accumulate), at.error,
                              /*wrap=*/at.error.has_value()));
}

static Expr decomposePut(Expr self, Expr index, Expr source, bool accumulate) {
  return asResult(primScatter(flatten(self), {index}, reshapeTo(source, index.shape()), {},
                              addIf(accumulate), outOfBounds, /*wrap=*/true));
}

/// Writes `source` at `indices`, or combines it there by an ATen reduction such as "amax".
static Expr scatterAt(Expr self, const std::vector<Expr> &indices, Expr source,
                      const std::optional<std::string> &reduction = {}, bool includeSelf = true) {
  auto write = [&](Expr base, Expr values, const std::optional<std::string> &combiner) {
    return asResult(primScatter(atleast1d(base), indices, castTo(values, base.dtype()), {},
                                combiner, outOfBounds));
  };
  if (!reduction)
    return write(self, source, {});
  std::string combiner = llvm::StringSwitch<std::string>(*reduction)
                             .Cases({"prod", "multiply"}, "mul")
                             .Case("amax", "max")
                             .Case("amin", "min")
                             .Default("add");
  // To exclude `self`, start from the identity. For max and min, any source element does as well.
  if (!includeSelf)
    self = write(self, combiner == "add" ? 0 : combiner == "mul" ? 1 : source, {});
  Expr combined = write(self, source, combiner);
  if (reduction != "mean")
    return combined;
  expectDType(Expr(self.value(), "self"), DTypes::NotBool);
  Expr count = maximum(write(fullLike(self, includeSelf), 1, "add"), 1);
  return isInexact(self.dtype()) ? combined / count : div(combined, count, "floor");
}

static Expr decomposeIndexCopy(Expr self, int64_t dim, Expr index, Expr source) {
  return scatterAt(self, selectedIndices(self, dim, index), source);
}

static Expr decomposeIndexAdd(Expr self, int64_t dim, Expr index, Expr source,
                              const Scalar &alpha) {
  Expr scaled = alpha.is(1) ? source : source * castTo(alpha, self.dtype());
  return scatterAt(self, selectedIndices(self, dim, index), scaled, "add");
}

static Expr decomposeIndexReduce(Expr self, int64_t dim, Expr index, Expr source,
                                 const std::string &reduce, bool includeSelf) {
  return scatterAt(self, selectedIndices(self, dim, index), source, reduce, includeSelf);
}

/// Scatters only a vector of flags, so that the fill itself is a `where`, which fuses.
static Expr decomposeIndexFill(Expr self, int64_t dim, Expr index, Expr value) {
  Expr isNamed = primScatter(
      newZeros(self, {self.size(dim)}, DType::Bool), {index}, castTo(true, DType::Bool), {}, {},
      "index {value} is out of bounds for a dimension of size {bound}", /*wrap=*/true);
  return where(reshapeTo(isNamed, withSize(Shape(self.rank(), 1), dim, self.size(dim))),
               checkedCast(value, self.dtype()), self);
}

static Expr scatterAlong(Expr self, int64_t dim, Expr index, Expr source,
                         const std::optional<std::string> &reduction, bool includeSelf = true) {
  if (index.numel() == 0)
    return self;
  for (int64_t sliced : allDims(source.rank()))
    source = narrow(source, sliced, 0, index.size(sliced));
  return scatterAt(self, indicesAlong(index, dim), source, reduction, includeSelf);
}

static Expr decomposeScatter(Expr self, int64_t dim, Expr index, Expr src, Expr value,
                             const std::optional<std::string> &reduce) {
  Expr source = src ? src : onDevice(checkedCast(value, self.dtype()), self.dtype());
  return scatterAlong(self, dim, index, source, reduce);
}

static Expr decomposeScatterAdd(Expr self, int64_t dim, Expr index, Expr src) {
  return scatterAlong(self, dim, index, src, "add");
}

static Expr decomposeScatterReduce(Expr self, int64_t dim, Expr index, Expr src,
                                   const std::string &reduce, bool includeSelf) {
  return scatterAlong(self, dim, index, src, reduce, includeSelf);
}

static void decomposeAssertAsync(Expr self, const std::string &message) {
  primCheck(self, castTo(self, DType::Bool), message);
}

/// Where its mask is false, an index may be anything.
static std::vector<Expr> clampedIndices(Expr self, std::vector<Expr> indices) {
  for (auto [index, size] : llvm::zip(indices, self.shape()))
    if (index)
      index = clamp(index, -size, size - 1);
  return indices;
}

static Expr decomposeMaskedIndex(Expr self, Expr mask, const std::vector<Expr> &indices,
                                 const Scalar &fill) {
  Expr filling = castTo(fill, self.dtype());
  return self.numel() == 0 ? filling
                           : where(mask, index(self, clampedIndices(self, indices)), filling);
}

static Expr decomposeMaskedIndexPut(Expr self, Expr mask, const std::vector<Expr> &indices,
                                    Expr values) {
  if (self.numel() == 0)
    return self;
  return indexPut(self, clampedIndices(self, indices),
                  where(mask, values, castTo(0, values.dtype())), /*accumulate=*/true);
}

} // namespace atenc::aten
