#include "dialects/aten/rules/Statistics.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Statistics.formulas.inc"

namespace atenc::aten {

using std::int64_t;
using MaybeRange = const std::optional<std::vector<double>> &;

template <int skipsNans>
static Expr decomposeQuantiles(Expr self, Expr q, std::optional<int64_t> dim, bool,
                               const std::string &interpolation) {
  Expr sorted = sort(dim ? atleast1d(movedim(self, *dim, -1)) : flatten(self))[0];
  q = reshapeTo(conformTo(q, {q.shape(), self.dtype(), inferred().device}), {q.numel()});
  q = primCheck(q, (q >= 0) & (q <= 1), "expects 'q' to be from 0 to 1");

  // NaNs sort last. A row that has one that counts gives it for every `q`.
  SymInt last = sorted.size(-1) - 1;
  Expr nans = sumOver(castTo(isNan(sorted), DType::I64), {sorted.rank() - 1});
  Expr rank = skipsNans ? q * maximum(last - nans, 0) : where(nans > 0, last, q * last);
  // Rounding may take the rank of a long row past its end.
  auto elementAt = [&](Expr position) {
    return gather(sorted, -1, minimum(castTo(position, DType::I64), last));
  };
  Expr values;
  if (interpolation == "linear" || interpolation == "midpoint")
    values = lerp(elementAt(rank), elementAt(ceil(rank)),
                  interpolation == "linear" ? rank - floor(rank) : 0.5);
  else
    values = elementAt(interpolation == "higher"    ? ceil(rank)
                       : interpolation == "nearest" ? round(rank)
                                                    : rank);
  return asResult(movedim(values, -1, 0));
}

//===----------------------------------------------------------------------===//
// Histograms
//===----------------------------------------------------------------------===//

static std::vector<Expr> decomposeBinEdges(Expr self, const Dims &bins, MaybeRange range, Expr,
                                           bool) {
  std::vector<Expr> edges;
  for (auto [axis, count] : llvm::enumerate(binCounts(self.size(-1), bins, range))) {
    Expr low = castTo(range ? (*range)[2 * axis] : 0, self.dtype()),
         high = castTo(range ? (*range)[(2 * axis) + 1] : 1, self.dtype());
    if (!range && self.numel() != 0) {
      Expr along = select(self, -1, static_cast<int64_t>(axis));
      low = amin(along);
      high = amax(along);
    }
    assertAsync(isFinite(low) & isFinite(high) & (low <= high),
                "expects a finite range that does not fall");
    Expr margin = castTo(eq(low, high), self.dtype()) / 2;
    edges.push_back(
        linspace(low - margin, high + margin, count + 1, self.dtype(), inferred().device));
  }
  return edges;
}

static std::vector<Expr> decomposeCountsBetweenEdges(Expr self, const std::vector<Expr> &bins,
                                                     MaybeRange, Expr weight, bool density) {
  Expr isInside = castTo(true, DType::Bool), volumes = castTo(1, opmathDType(self.dtype()));
  std::vector<Expr> places;
  for (auto [axis, edges] : llvm::enumerate(bins)) {
    Expr along = flatten(select(self, -1, static_cast<int64_t>(axis)));
    isInside = isInside & (along >= select(edges, 0, 0)) & (along <= select(edges, 0, -1));
    places.push_back(
        searchsorted(slice(edges, 0, 1, -1), along, /*out_int32=*/false, /*right=*/true));
    volumes = unsqueeze(volumes, -1) * diff(widen(edges));
  }
  Expr amounts = weight ? widen(flatten(weight)) : castTo(1, volumes.dtype());
  Expr counts = primScatter(conformTo(0, volumes.meta()), places, amounts, isInside, "add");
  return {density ? counts / sum(counts) / volumes : counts};
}

static std::vector<Expr> decomposeCountsInEqualBins(Expr self, const Dims &bins, MaybeRange range,
                                                    Expr weight, bool density) {
  return countsBetweenEdges(self, binEdges(self, bins, range), {}, weight, density);
}

static std::vector<Expr> decomposeJointHistogramOfEdges(Expr self, const std::vector<Expr> &bins,
                                                        MaybeRange, Expr weight, bool density) {
  std::vector<Expr> results = countsBetweenEdges(self, bins, {}, weight, density);
  llvm::append_range(results, bins);
  return results;
}

static std::vector<Expr> decomposeJointHistogramOfCounts(Expr self, const Dims &bins,
                                                         MaybeRange range, Expr weight,
                                                         bool density) {
  return jointHistogramOfEdges(self, binEdges(self, bins, range), {}, weight, density);
}

static std::vector<Expr> decomposeHistogramOfEdges(Expr self, const std::vector<Expr> &bins,
                                                   MaybeRange, Expr weight, bool density) {
  return jointHistogramOfEdges(reshapeTo(self, {self.numel(), 1}), bins, {}, weight, density);
}

static std::vector<Expr> decomposeHistogramOfCount(Expr self, const Dims &bins, MaybeRange range,
                                                   Expr weight, bool density) {
  return jointHistogramOfCounts(reshapeTo(self, {self.numel(), 1}), bins, range, weight, density);
}

//===----------------------------------------------------------------------===//
// Integrals and derivatives
//===----------------------------------------------------------------------===//

/// A vector, shaped to broadcast along `dim` of `like`.
static Expr alongDim(Expr vector, int64_t dim, Expr like) {
  return reshapeTo(vector, withSize(Shape(like.rank(), 1), dim, vector.numel()));
}

/// Twice the area of each. As in eager, integers stay integers up to here, and may wrap.
static Expr parallelogramsOf(Expr y, Expr x, const Scalar &dx, int64_t dim) {
  dim = wrapDim(dim, y.rank()) - y.rank();
  Expr heights = slice(widen(y), dim, 1) + slice(widen(y), dim, 0, -1);
  if (!x || y.size(dim) == 0)
    return widen(castTo(heights, inferred().dtype)) * dx;
  Expr widths = diff(widen(x), 1, x.rank() == 1 ? 0 : dim);
  return heights * (x.rank() == 1 ? alongDim(widths, dim, y) : widths);
}

static Expr decomposeTrapezoid(Expr y, Expr x, const Scalar &dx, int64_t dim) {
  return sum(parallelogramsOf(x ? y : castTo(y, inferred().dtype), x, dx, dim), Dims{dim}) / 2.0;
}
static Expr decomposeCumulativeTrapezoid(Expr y, Expr x, const Scalar &dx, int64_t dim) {
  return cumsum(parallelogramsOf(y, x, dx, dim), dim) / 2.0;
}

/// The slope of the parabola through three neighbours, or at an edge of order 1 that of the line
/// through two. `gaps` has the distances between neighbours.
static Expr derivativeOf(Expr self, Expr gaps, int64_t dim, int64_t edgeOrder) {
  gaps = alongDim(gaps, dim, self);
  auto part = [&](Expr values, std::optional<SymInt> start, std::optional<SymInt> end) {
    return slice(values, dim, start, end);
  };
  Expr slopes = diff(self, 1, dim) / gaps;
  Expr bends = diff(slopes, 1, dim) / (part(gaps, 1, {}) + part(gaps, {}, -1));
  Expr first = part(slopes, {}, 1), last = part(slopes, -1, {});
  if (edgeOrder == 2) {
    first = first - part(gaps, {}, 1) * part(bends, {}, 1);
    last = last + part(gaps, -1, {}) * part(bends, -1, {});
  }
  return cat({first, part(slopes, {}, -1) + part(gaps, {}, -1) * bends, last}, dim);
}

/// Each of `spacing` is one gap, or the positions of the samples. One alone serves every dimension.
static std::vector<Expr> derivativesOf(Expr self, const std::vector<Expr> &spacing,
                                       const std::optional<Dims> &dim, int64_t edgeOrder) {
  Dims dims = differencedDims(self, dim, edgeOrder);
  require(spacing.size() == 1 || spacing.size() == dims.size(), "expects a spacing for each of ",
          dims.size(), " dimensions");
  self = widen(castTo(self, inferred().dtype));
  std::vector<Expr> derivatives;
  for (auto [position, along] : llvm::enumerate(dims)) {
    Expr given = castTo(spacing[position % spacing.size()], self.dtype());
    require(given.rank() == 0 ? 1 : sameShape(given.shape(), {self.size(along)}),
            "expects a position for each of ", self.size(along), " samples");
    derivatives.push_back(
        derivativeOf(self, given.rank() ? diff(given) : broadcastTo(given, {self.size(along) - 1}),
                     along, edgeOrder));
  }
  return derivatives;
}

static std::vector<Expr> decomposeEvenDerivatives(Expr self, const std::vector<double> &spacing,
                                                  const std::optional<Dims> &dim,
                                                  int64_t edgeOrder) {
  return derivativesOf(self, {spacing.begin(), spacing.end()}, dim, edgeOrder);
}

static std::vector<Expr> decomposeSpacedDerivatives(Expr self, const std::vector<Expr> &spacing,
                                                    const std::optional<Dims> &dim,
                                                    int64_t edgeOrder) {
  return derivativesOf(self, spacing, dim, edgeOrder);
}

} // namespace atenc::aten
