#include "dialects/aten/rules/Bags.h"
#include "dialects/aten/ElementIndices.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Bags.formulas.inc"

namespace atenc::aten {

static Expr endsOf(Expr offsets, const SymInt &count) {
  return primGather(offsets, {iota(offsets.size(0)) + 1}, {}, castTo(count, offsets.dtype()));
}

/// The bag of each of `count` indices: one less than the number of offsets up to its position.
static Expr bagsOf(Expr offsets, const SymInt &count) {
  offsets = castTo(offsets, DType::I64);
  Expr bag = iota(offsets.size(0));
  offsets = primCheck(offsets, (offsets <= endsOf(offsets, count)) & ((bag > 0) | eq(offsets, 0)),
                      "expects 'offsets' to rise from 0 to at most the number of indices");
  Expr starts = primScatter(broadcastTo(0, {count}), {offsets}, castTo(1, DType::I64), {}, "add");
  return cumsum(starts, 0) - 1;
}

/// The number of indices in each of `bags`, if that is known to be the same for all.
static std::optional<SymInt> commonLength(Expr offsets, const SymInt &bags, const SymInt &count) {
  SymInt bag = SymInt::index("bag", offsets.size(0));
  std::optional<SymInt> start = symbolicElement(offsets.value(), {bag});
  std::optional<SymInt> length = start ? start->strideOf("bag") : std::nullopt;
  return length && *start == bag * *length && bags * *length == count ? length : std::nullopt;
}

/// `isKept` says which indices are not padding, and is null if all are.
static std::array<Expr, 4> poolBags(Expr weight, Expr indices, Expr offsets, std::int64_t mode,
                                    Expr sampleWeights, Expr isKept) {
  const Shape &shape = inferred().shape;
  SymInt count = indices.size(0);
  std::optional<SymInt> length = commonLength(offsets, shape[0], count);
  Expr bags = length ? div(iota(count), max(*length, 1), "floor") : bagsOf(offsets, count);
  Expr givenBags = inferred().all[1].shape == bags.shape() ? bags : 0;

  // Bags of one length are rows to reduce, which needs no order among them.
  auto combine = [&](Expr identity, Expr values, Expr onlyIf, const char *combiner) {
    identity = castTo(identity, values.dtype());
    SymInt width = broadcastShapes({values, onlyIf}).back();
    if (!length)
      return primScatter(broadcastTo(identity, {shape[0], width}),
                         {unsqueeze(bags, 1), iota(width)}, values, onlyIf, combiner);
    Expr terms = view(where(onlyIf, values, identity), {shape[0], *length, width});
    return view(reduceOver(terms, {1}, combiner), {shape[0], width});
  };
  Expr counted = isKept ? unsqueeze(isKept, 1) : broadcastTo(castTo(true, DType::Bool), {count, 1});
  Expr features = iota(shape[1]);
  Expr sizes = isKept ? view(combine(0, castTo(1, DType::I64), counted, "add"), {shape[0]})
                      : primGather(endsOf(offsets, count) - offsets, {iota(shape[0])});
  Expr rows = widen(primGather(weight, {unsqueeze(indices, 1), features}, {}, {},
                               "index {value} is out of range for {bound} embeddings"));
  if (mode != MaxOfBag) {
    Expr terms = sampleWeights ? rows * widen(unsqueeze(sampleWeights, 1)) : rows;
    Expr total = combine(0, terms, counted, "add");
    // In sum mode, eager does not count the bag sizes, because no gradient needs them.
    if (mode == SumOfBag)
      return {total, givenBags, 0, 0};
    return {total / maximum(unsqueeze(sizes, 1), 1), givenBags, sizes, sizes};
  }
  Expr largest = combine(-infinity, rows, counted, "max");
  Expr isHit = counted & eq(rows, primGather(largest, {unsqueeze(bags, 1), features}));
  Expr first = combine(indices.size(0), iota(indices.size(0), 0, 2), isHit, "min");
  return {where(unsqueeze(sizes, 1) > 0, largest, 0), givenBags, sizes,
          primGather(indices, {first}, {}, castTo(0, indices.dtype()))};
}

static std::array<Expr, 4> decomposeEmbeddingBagKernel(Expr weight, Expr indices, Expr offsets,
                                                       bool, std::int64_t mode, bool,
                                                       Expr perSampleWeights, bool,
                                                       std::int64_t paddingIdx) {
  return poolBags(weight, indices, offsets, mode, perSampleWeights,
                  paddingIdx < 0 ? Expr() : ne(indices, paddingIdx));
}

static std::array<Expr, 4> decomposeEmbeddingBag(Expr weight, Expr indices, Expr offsets, bool,
                                                 std::int64_t mode, bool, Expr perSampleWeights,
                                                 bool, std::optional<std::int64_t> paddingIdx) {
  Expr isKept = paddingIdx ? ne(indices, mod(*paddingIdx, weight.size(0))) : Expr();
  return poolBags(weight, indices, offsets, mode, perSampleWeights, isKept);
}

static Expr decomposeEmbeddingRenorm(Expr self, Expr indices, double maxNorm, double normType) {
  Expr isNamed = indexFill(newZeros(self, {self.size(0), 1}, DType::Bool), 0,
                           castTo(flatten(indices), DType::I64), true);
  Expr lengths = vectorNorm(widen(self), normType, Dims{1}, /*keepdim=*/true);
  return where(isNamed & (lengths > maxNorm), widen(self) * (maxNorm / (lengths + 1e-7)), self);
}

static Expr decomposeEmbeddingBagBackward(Expr grad, Expr indices, Expr offsets, Expr, Expr bagSize,
                                          Expr maximumIndices, const SymInt &numWeights,
                                          bool scaleGradByFreq, std::int64_t mode, bool sparse,
                                          Expr perSampleWeights, std::int64_t paddingIdx) {
  if (sparse || scaleGradByFreq)
    unsupported("a gradient that is sparse or scaled by frequency");
  grad = widen(grad);
  if (mode == MaxOfBag)
    return scatterAdd(widen(conformTo(0, inferred())), 0, castTo(maximumIndices, DType::I64),
                      where(unsqueeze(bagSize, 1) > 0, grad, 0));
  Expr bags = unsqueeze(bagsOf(offsets, indices.size(0)), 1);
  Expr rows = primGather(grad, {bags, iota(grad.size(1))}, {}, castTo(0, grad.dtype()));
  if (mode != SumOfBag)
    rows = rows / primGather(bagSize, {bags}, {}, castTo(1, bagSize.dtype()));
  if (perSampleWeights)
    rows = rows * widen(unsqueeze(perSampleWeights, 1));
  return embeddingBackward(rows, indices, numWeights, paddingIdx, /*scale_grad_by_freq=*/false);
}

static Expr decomposeSampleWeightsBackward(Expr grad, Expr weight, Expr indices, Expr offsets, Expr,
                                           std::int64_t, std::int64_t paddingIdx) {
  Expr bags = unsqueeze(bagsOf(offsets, indices.size(0)), 1);
  Expr rows = primGather(grad, {bags, iota(grad.size(1))}, {}, castTo(0, grad.dtype()));
  return where(eq(indices, paddingIdx), 0,
               sum(widen(rows) * widen(embedding(weight, indices)), Dims{1}));
}

static Expr decomposeSegmentReduce(Expr data, const std::string &reduce, Expr lengths, Expr offsets,
                                   std::int64_t axis, bool unsafe,
                                   const std::optional<Scalar> &initial) {
  axis = wrapDim(axis, data.rank());
  if (!offsets) {
    offsets = constantPadNd(cumsum(lengths, -1), {1, 0});
    if (!unsafe)
      assertAsync(all(lengths >= 0) & all(eq(select(offsets, -1, -1), data.size(axis))),
                  "expects lengths that sum to the size, none negative");
  }
  auto alongAxis = [&](Expr marks) {
    Shape shape = marks.shape();
    shape.resize(data.rank(), 1);
    return reshapeTo(marks, shape);
  };
  // What lies outside the offsets gets a segment that is out of range, and so is written nowhere.
  Expr positions =
      broadcastTo(iota(data.size(axis)), withSize(offsets.shape(), -1, data.size(axis)));
  std::vector<Expr> indices = indicesOf(data.shape());
  indices[axis] =
      alongAxis(searchsorted(offsets, positions, /*out_int32=*/false, /*right=*/true) - 1);

  std::string combiner = reduce == "prod"                     ? "mul"
                         : reduce == "max" || reduce == "min" ? reduce
                                                              : "add";
  double identity = combiner == "max"   ? -infinity
                    : combiner == "min" ? infinity
                    : combiner == "mul" ? 1
                                        : 0;
  data = widen(data);
  Expr start = broadcastTo(castTo(initial.value_or(identity), data.dtype()), inferred().shape);
  Expr result = primScatter(start, indices, data, {}, combiner);
  return reduce == "mean" ? result / alongAxis(maximum(diff(offsets), initial ? 1 : 0)) : result;
}

} // namespace atenc::aten
