#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Counting.formulas.inc"

namespace atenc::aten {

/// A histogram in the result's shape: adds each `amount` at its `bin`, if that is in range.
static Expr tally(Expr bin, Expr amount, Expr onlyIf = {}) {
  return primScatter(conformTo(0, inferred()), {castTo(bin, DType::I64)},
                     castTo(amount, inferred().dtype), onlyIf, "add");
}

static Expr decomposeHistc(Expr self, std::int64_t bins, const Scalar &min, const Scalar &max) {
  if (self.numel() == 0)
    return 0;
  Expr values = flatten(isFloat(self.dtype()) ? self : castTo(self, DType::F64));
  Expr low = castTo(min, values.dtype());
  Expr high = castTo(max, values.dtype());
  if (min.asDouble() == max.asDouble()) {
    low = minOver(values, {0});
    high = maxOver(values, {0});
    Expr margin = castTo(eq(low, high), values.dtype());
    low = low - margin;
    high = high + margin;
  }
  low = primCheck(low, isFinite(low) & isFinite(high), "expects a finite range");
  Expr isInside = (values >= low) & (values <= high);
  Expr position = where(isInside, (values - low) * bins / (high - low), 0);
  return tally(minimum(castTo(position, DType::I64), bins - 1), 1, isInside);
}

static Expr decomposeBincount(Expr self, Expr weights, const SymInt &minlength) {
  Expr values = primCheck(castTo(self, DType::I64), self >= 0, "expects no negative element");
  primBind(view(maximum(maximum(maxOver(values, {0}), -1) + 1, minlength), {}),
           inferred().shape.front());
  return tally(values, weights ? weights : Expr(1));
}

static Expr decomposeIsin(Expr elements, Expr candidates, bool, bool invert) {
  Expr tests = candidates.rank() ? flatten(candidates) : candidates;
  constexpr std::int64_t minToSearch = 512;
  Expr isFound;
  if (tests.numel().constant() >= minToSearch && elements.rank() > 0 &&
      tests.dtype() == elements.dtype() && tests.dtype() != DType::Bool) {
    // NaNs sort last, where a search must take them for large.
    Expr sorted = sort(tests)[0];
    Expr ordered = isFloat(tests.dtype()) ? where(isNan(sorted), infinity, sorted) : sorted;
    isFound = eq(primGather(sorted, {minimum(searchsorted(ordered, elements), tests.size(0) - 1)}),
                 elements);
  } else {
    isFound = asResult(maxOver(eq(unsqueeze(elements, -1), tests), {elements.rank()}));
  }
  return invert ? ~isFound : isFound;
}

static Expr decomposeBucketize(Expr self, Expr boundaries, bool outInt32, bool right) {
  return searchsorted(boundaries, self, outInt32, right);
}

/// Follows eager's binary search step for step, to match it on NaN and on unsorted sequences too.
static Expr decomposeSearchsorted(Expr sortedSequence, Expr self, bool, bool right,
                                  const std::optional<std::string> &side, Expr sorter) {
  DType common = *inferred().commonDType;
  Expr sequence = castTo(sorter ? gather(sortedSequence, -1, sorter) : sortedSequence, common);
  Expr value = castTo(self, common);
  std::vector<Expr> indices = sequence.rank() > 1 ? indicesOf(self.shape()) : std::vector<Expr>(1);
  Expr start = castTo(0, DType::I64);
  Expr end = castTo(sequence.size(-1), DType::I64);
  auto longest = static_cast<std::uint64_t>(sequence.size(-1).range().max);
  for (; longest > 0; longest /= 2) {
    Expr middle = indices.back() = div(start + end, 2, "trunc");
    Expr probe = primGather(sequence, indices);
    Expr isPast = (right || side == "right" ? probe > value : probe >= value) | (start >= end);
    start = where(isPast, start, middle + 1);
    end = where(isPast, middle, end);
  }
  return start;
}

static std::array<Expr, 3> decomposeUniqueConsecutive(Expr self, bool returnInverse,
                                                      bool returnCounts,
                                                      std::optional<std::int64_t> dim) {
  Expr slices = dim ? movedim(self, *dim, 0) : flatten(self);
  SymInt length = slices.size(0);
  Expr differs = maxOver(ne(slices, roll(slices, {1}, {0})), dimsBetween(1, slices.rank()));
  Expr startsRun = reshapeTo(differs, {length}) | eq(iota(length), 0);
  const SymInt &count = inferred().symbols.front();
  primBind(sum(startsRun), count);

  Expr starts = reshapeTo(nonzeroStatic(startsRun, count), {count});
  Expr ends = primGather(starts, {iota(count) + 1}, {}, castTo(length, DType::I64));
  return {movedim(indexSelect(slices, 0, starts), 0, dim.value_or(0)),
          dim || returnInverse ? asResult(cumsum(startsRun, 0) - 1, 1) : 0,
          dim || returnCounts ? ends - starts : 0};
}

static std::array<Expr, 3> decomposeUnique(Expr self, bool, bool returnInverse, bool returnCounts) {
  auto [sorted, order] = sort(flatten(self));
  auto [distinct, runs, counts] = uniqueConsecutive(sorted, returnInverse, returnCounts);
  return {distinct, returnInverse ? asResult(primScatter(runs, {order}, runs), 1) : 0, counts};
}

/// Sorts the slices lexicographically, with one stable sort per element, from last to first.
static std::array<Expr, 3> decomposeUniqueSlices(Expr self, std::int64_t dim, bool, bool, bool) {
  SymInt length = self.size(dim), width = numel(withSize(self.shape(), dim, 1));
  Expr rows = reshapeTo(movedim(self, dim, 0), {length, width});
  Expr order = repeatWhile(
      {iota(length), castTo(width - 1, DType::I64)}, [](const Carried &at) { return at[1] >= 0; },
      [&](const Carried &at) -> Carried {
        return {primGather(at[0], {argsort(primGather(rows, {at[0], at[1]}))}), at[1] - 1};
      })[0];
  auto [distinct, runs, counts] = uniqueConsecutive(indexSelect(self, dim, order), true, true, dim);
  return {distinct, primScatter(runs, {order}, runs), counts};
}

static std::array<Expr, 2> decomposeUniqueValues(Expr self, bool sorted, bool returnInverse) {
  auto [values, inverse, counts] = unique(self, sorted, returnInverse);
  return {values, inverse};
}

} // namespace atenc::aten
