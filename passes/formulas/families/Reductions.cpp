#include "dialects/aten/rules/Reductions.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Reductions.formulas.inc"

namespace atenc::aten {

using MaybeDim = std::optional<std::int64_t>;
using MaybeDims = std::optional<Dims>;
using MaybeDType = std::optional<DType>;
using MaybeScalar = std::optional<Scalar>;

/// The elements as they are accumulated: rounded to the result's dtype, then widened.
static Expr termsOf(Expr self) { return widen(castTo(self, inferred().dtype)); }
/// The same for a norm, which is real even if the elements are not.
static Expr elementsOf(Expr self) {
  return isComplex(self.dtype()) ? widen(castTo(self, complexDType(inferred().dtype)))
                                 : termsOf(self);
}

static Expr decomposeSum(Expr self, const MaybeDims &dim, bool, MaybeDType) {
  return asResult(sumOver(termsOf(self), reducedDims(self, dim)));
}

static Expr decomposeNansum(Expr self, const MaybeDims &dim, bool keepdim, MaybeDType dtype) {
  return sum(isInexact(self.dtype()) ? where(isNan(self), 0, self) : self, dim, keepdim, dtype);
}

static Expr decomposeProd(Expr self, MaybeDim dim, bool, MaybeDType) {
  return asResult(reduceOver(termsOf(self), reducedDims(self, dim), "mul"));
}

static Expr decomposeMean(Expr self, const MaybeDims &dim, bool, MaybeDType) {
  return asResult(meanOver(castTo(self, opmathDType(inferred().dtype)), reducedDims(self, dim)));
}

static Expr decomposeNanmean(Expr self, const MaybeDims &dim, bool keepdim, MaybeDType dtype) {
  return nansum(self, dim, keepdim, dtype) / sum(~isNan(self), dim, keepdim);
}

static Expr decomposeLogsumexp(Expr self, const Dims &dim, bool) {
  Dims dims = reducedDims(self, dim);
  self = termsOf(self);
  Expr peak = maxOver(realPart(self), dims);
  peak = where(isInf(peak), 0, peak);
  return asResult(log(sumOver(exp(self - peak), dims)) + peak);
}

static Expr decomposeAmax(Expr self, const MaybeDims &dim, bool) {
  return asResult(maxOver(widen(self), reducedDims(self, dim)));
}

static Expr decomposeAmin(Expr self, const MaybeDims &dim, bool) {
  return asResult(minOver(widen(self), reducedDims(self, dim)));
}

static std::array<Expr, 2> decomposeAminmax(Expr self, MaybeDim dim, bool keepdim) {
  Dims dims = reducedDims(self, dim);
  return {amin(self, dims, keepdim), amax(self, dims, keepdim)};
}

/// The extreme element, and the row-major position among `dims` where it or a NaN first appears.
static std::array<Expr, 2> findExtreme(Expr self, const Dims &dims, const std::string &combiner) {
  self = widen(self);
  Expr extreme = reduceOver(self, dims, combiner);
  Shape reduced(self.rank(), 1);
  for (std::int64_t dim : dims)
    reduced = withSize(reduced, dim, self.size(dim));
  SymInt count = numel(reduced);
  Expr isHit = isFloat(self.dtype()) ? eq(self, extreme) | isNan(self) : eq(self, extreme);
  Expr first = minOver(where(isHit, reshapeTo(iota(count), reduced), count), dims);
  return {asResult(extreme), asResult(first)};
}

static Expr decomposeArgmax(Expr self, MaybeDim dim, bool) {
  return findExtreme(self, reducedDims(self, dim), "max")[1];
}

static Expr decomposeArgmin(Expr self, MaybeDim dim, bool) {
  return findExtreme(self, reducedDims(self, dim), "min")[1];
}

static std::array<Expr, 2> decomposeMaxDim(Expr self, std::int64_t dim, bool) {
  return findExtreme(self, reducedDims(self, dim), "max");
}

static std::array<Expr, 2> decomposeMinDim(Expr self, std::int64_t dim, bool) {
  return findExtreme(self, reducedDims(self, dim), "min");
}

/// Gathers the values by index instead of using the scan's, to tell +0 and -0 apart.
static std::array<Expr, 2> runningExtreme(Expr self, std::int64_t dim,
                                          const std::string &combiner) {
  if (self.rank() == 0)
    return {self, 0};
  std::vector<Expr> indices = indicesOf(self.shape());
  Expr &position = indices[wrapDim(dim, self.rank())];
  Expr isRecord = eq(self, primScan(self, dim, combiner)) | isNan(self);
  if (le(self.size(dim), INT32_MAX).isTrue())
    position = castTo(position, DType::I32);
  position = primScan(where(isRecord, position, 0), dim, "max");
  return {primGather(self, indices), position};
}

static std::array<Expr, 2> decomposeCummax(Expr self, std::int64_t dim) {
  return runningExtreme(self, dim, "max");
}

static std::array<Expr, 2> decomposeCummin(Expr self, std::int64_t dim) {
  return runningExtreme(self, dim, "min");
}

static Expr decomposeAny(Expr self, const MaybeDims &dim, bool) {
  return asResult(maxOver(castTo(self, DType::Bool), quantifiedDims(self, dim)));
}

static Expr decomposeAll(Expr self, const MaybeDims &dim, bool) {
  return asResult(minOver(castTo(self, DType::Bool), quantifiedDims(self, dim)));
}

static Expr decomposeAnyDim(Expr self, std::int64_t dim, bool keepdim) {
  return any(self, Dims{dim}, keepdim);
}

static Expr decomposeAllDim(Expr self, std::int64_t dim, bool keepdim) {
  return all(self, Dims{dim}, keepdim);
}

static Expr decomposeCountNonzero(Expr self, MaybeDim dim) {
  return countNonzeroDims(self, reducedDims(self, dim));
}

static Expr decomposeCountNonzeroDims(Expr self, const Dims &dim) {
  return sum(castTo(self, DType::Bool), dim);
}

namespace {

struct Moments {
  Expr mean, variance, deviation;
};

} // namespace

/// A power of two that brings the squares of f32 values up to `peak` into the range of f32.
static Expr scaleForSquaring(Expr peak) {
  return where(peak > 0x1p48, 0x1p-80, where(peak < 0x1p-32, 0x1p80, 1));
}

/// Eager works in f64. To be as accurate in f32, the second pass scales the offsets from the mean,
/// and sums them too: that sum is the rounding error of the first pass, and corrects for it.
static Moments momentsOf(Expr self, const MaybeDims &dim, const MaybeScalar &correction,
                         bool unbiased) {
  if (isComplex(self.dtype())) {
    Moments real = momentsOf(realPart(self), dim, correction, unbiased);
    Moments imag = momentsOf(imagPart(self), dim, correction, unbiased);
    return {makeComplex(real.mean, imag.mean), real.variance + imag.variance,
            hypotenuse(real.deviation, imag.deviation)};
  }
  Dims dims = reducedDims(self, dim);
  self = widen(self);
  Expr count = castTo(countOver(self, dims), self.dtype());
  Expr scale = self.dtype() == DType::F32 ? scaleForSquaring(maxOver(abs(self), dims)) : 1;
  Expr estimate = sumOver(self * (1 / count), dims);

  Expr offset = self * scale - estimate * scale;
  Expr excess = sumOver(offset, dims);
  Expr squares = maximum(sumOver(offset * offset, dims) - excess * (excess / count), 0);
  Expr scaled = squares / maximum(count - correction.value_or(unbiased ? 1 : 0), 0);
  Expr mean = where(isInf(estimate), estimate, estimate + excess / count / scale);
  return {asResult(mean), asResult(scaled / scale / scale), asResult(sqrt(scaled) / scale)};
}

static Expr decomposeVar(Expr self, const MaybeDims &dim, const MaybeScalar &correction, bool,
                         bool unbiased) {
  return momentsOf(self, dim, correction, unbiased).variance;
}

static Expr decomposeStdDev(Expr self, const MaybeDims &dim, const MaybeScalar &correction, bool,
                            bool unbiased) {
  return momentsOf(self, dim, correction, unbiased).deviation;
}

static std::array<Expr, 2> decomposeVarMean(Expr self, const MaybeDims &dim,
                                            const MaybeScalar &correction, bool, bool unbiased) {
  Moments moments = momentsOf(self, dim, correction, unbiased);
  return {moments.variance, moments.mean};
}

static std::array<Expr, 2> decomposeStdMean(Expr self, const MaybeDims &dim,
                                            const MaybeScalar &correction, bool, bool unbiased) {
  Moments moments = momentsOf(self, dim, correction, unbiased);
  return {moments.deviation, moments.mean};
}

static Expr normOver(Expr value, const Scalar &order, const Dims &dims) {
  if (order.is(0))
    return sumOver(castTo(ne(value, 0), realDType(value.dtype())), dims);
  if (order.is(1) || countOver(value, dims) == 1)
    return sumOver(abs(value), dims);
  if (order.is(2))
    return sqrt(sumOver(squaredMagnitude(value), dims));
  if (order.is(infinity))
    return maximum(maxOver(abs(value), dims), 0);
  if (order.is(-infinity))
    return minOver(abs(value), dims);
  return pow(sumOver(pow(abs(value), order), dims), 1 / castTo(order, realDType(value.dtype())));
}

static Expr decomposeVectorNorm(Expr self, const Scalar &ord, const MaybeDims &dim, bool,
                                MaybeDType) {
  return asResult(normOver(elementsOf(self), ord, reducedDims(self, dim)));
}

static Expr decomposeLinalgNorm(Expr self, const MaybeScalar &ord, const MaybeDims &dim,
                                bool keepdim, MaybeDType dtype) {
  if (ord && reducedDims(self, dim).size() > 1)
    return matrixNorm(self, *ord, reducedDims(self, dim), keepdim, dtype);
  return vectorNorm(self, ord.value_or(2), dim, keepdim, dtype);
}

static Expr normOfSingularValues(Expr self, const Dims &dims, double order) {
  Expr values = singularValues(movedims(elementsOf(self), dims, {-2, -1}));
  return asResult(normOver(values, order, {values.rank() - 1}));
}

static Expr decomposeMatrixNorm(Expr self, const Scalar &ord, const Dims &dim, bool, MaybeDType) {
  if (ord.is(2) || ord.is(-2))
    return normOfSingularValues(self, dim, ord.is(2) ? infinity : -infinity);
  auto [summed, compared] = matrixNormDims(ord, reducedDims(self, dim));
  Expr sums = sumOver(abs(elementsOf(self)), {summed});
  return asResult(normOver(sums, ord.asDouble() > 0 ? infinity : -infinity, {compared}));
}

static Expr decomposeNamedMatrixNorm(Expr self, const std::string &ord, const Dims &dim,
                                     bool keepdim, MaybeDType dtype) {
  return namedNorm(self, ord, dim, keepdim, dtype);
}

static Expr decomposeNamedNorm(Expr self, const std::string &ord, const MaybeDims &dim,
                               bool keepdim, MaybeDType dtype) {
  if (ord == "nuc")
    return normOfSingularValues(self, reducedDims(self, dim), 1);
  require(ord == "fro", "expects 'ord' to be 'fro' or 'nuc', but it is '", ord, "'");
  return vectorNorm(self, 2, dim, keepdim, dtype);
}

static Expr decomposeNorm(Expr self, const MaybeScalar &p, const MaybeDims &dim, bool, MaybeDType) {
  return asResult(normOver(elementsOf(self), p.value_or(2), reducedDims(self, dim)));
}

/// A log-step parallel scan: each step doubles the prefix that an element covers. A cumsum of
/// exponentials would not do, since no single shift keeps every prefix from underflowing.
static Expr decomposeLogcumsumexp(Expr self, std::int64_t dim) {
  if (self.rank() == 0)
    return self;
  return repeatWhile(
      {widen(self), castTo(1, DType::I64)},
      [&](const Carried &at) { return at[1] < self.size(dim); },
      [&](const Carried &at) -> Carried {
        std::vector<Expr> earlier = indicesOf(self.shape());
        Expr &position = earlier[wrapDim(dim, self.rank())];
        position = position - at[1];
        return {logaddexp(at[0], primGather(at[0], earlier, {}, castTo(-infinity, at[0].dtype()))),
                at[1] * 2};
      })[0];
}

static Expr decomposeIsAllTrue(Expr self) { return all(self); }
static Expr decomposeIsAnyTrue(Expr self) { return any(self); }

static Expr decomposeSumToSize(Expr self, const Shape &size) {
  std::int64_t added = self.rank() - std::ssize(size);
  Dims dims = allDims(self.rank());
  llvm::erase_if(dims, [&](std::int64_t dim) { return dim >= added && size[dim - added] != 1; });
  return asResult(sumOver(termsOf(self), dims));
}

/// No reduction takes an exclusive or, so this takes the parity of the sum of each bit.
static Expr decomposeHash(Expr self, const MaybeDims &dim, bool, std::int64_t) {
  require(!isComplex(self.dtype()), "expects real numbers, but has ", self.dtype());
  Expr words = isFloat(self.dtype()) ? primBitcast(castTo(self, DType::F64), DType::I64)
                                     : castTo(self, DType::I64);
  Expr bit = iota(64), bits = bitwiseRightShift(unsqueeze(words, -1), bit);
  Expr parities = sumOver(bits, self.rank() ? reducedDims(self, dim) : Dims()) & 1;
  return asResult(sumOver(bitwiseLeftShift(parities, bit), {self.rank()}));
}

static Expr decomposeRenorm(Expr self, double p, std::int64_t dim, double maxnorm) {
  Dims others = allDims(self.rank());
  std::erase(others, wrapDim(dim, self.rank()));
  Expr lengths = normOver(widen(self), p, others);
  return widen(self) * where(lengths > maxnorm, maxnorm / (lengths + 1e-7), 1);
}

} // namespace atenc::aten
