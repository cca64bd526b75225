#include "passes/decompose/Formula.h"
#include "passes/decompose/Reduce.h"

#include "dialects/aten/ops/Sorting.formulas.inc"

#include <limits>

namespace atenc::aten {

using Ordered = std::array<Expr, 2>;

/// Swaps `dim` with the last dimension, which undoes itself. A 0-d tensor becomes a vector.
static Expr swapWithLast(Expr value, std::int64_t dim) {
  if (value.rank() == 0)
    return reshapeTo(value, {1});
  return wrapDim(dim, value.rank()) == value.rank() - 1 ? value : transpose(value, dim, -1);
}

/// The elements of `rows` at `positions` of the last dimension, and those, as the op's results.
static Ordered pick(Expr rows, Expr positions, std::int64_t dim) {
  std::vector<Expr> indices = indicesOf(positions.shape());
  indices.back() = positions;
  return {asResult(swapWithLast(primGather(rows, indices), dim)),
          asResult(swapWithLast(positions, dim))};
}

/// The position in each row of the element that has `rank` others before it.
static Expr positionOfRank(Expr rows, const SymInt &rank) {
  return slice(primSort(rows, rank + 1, /*descending=*/false), -1, rank);
}

static Ordered decomposeSort(Expr self, std::int64_t dim, bool descending, std::optional<bool>) {
  Expr rows = swapWithLast(self, dim);
  return pick(rows, primSort(rows, rows.size(-1), descending), dim);
}

static Expr decomposeArgsort(Expr self, std::int64_t dim, bool descending, std::optional<bool>) {
  return sort(self, dim, descending)[1];
}

static Expr decomposeMsort(Expr self) { return sort(self, 0)[0]; }

static Ordered decomposeTopk(Expr self, const SymInt &k, std::int64_t dim, bool largest, bool) {
  Expr rows = swapWithLast(self, dim);
  return pick(rows, primSort(rows, self.rank() ? k : 1, largest), dim);
}

static Ordered decomposeKthvalue(Expr self, const SymInt &k, std::int64_t dim, bool) {
  Expr rows = swapWithLast(self, dim);
  return pick(rows, positionOfRank(rows, k - 1), dim);
}

static Ordered decomposeMedianDim(Expr self, std::int64_t dim, bool) {
  Expr rows = swapWithLast(self, dim);
  SymInt length = rows.size(-1);
  Expr middle = positionOfRank(rows, floorDiv(length - 1, 2));
  if (!isFloat(self.dtype()))
    return pick(rows, middle, dim);
  Expr firstNan = minOver(where(isNan(rows), iota(length), length), {rows.rank() - 1});
  return pick(rows, where(firstNan < length, firstNan, middle), dim);
}

/// With no elements, the one that is ranked is the NaN that stands in for them.
static Expr decomposeMedian(Expr self) {
  Expr none = castTo(std::numeric_limits<double>::quiet_NaN(), self.dtype());
  if (self.numel() == 0)
    return none;
  Expr all = reshapeTo(self, {self.numel()});
  if (!gt(self.numel(), 0).isTrue())
    all = primGather(all, {iota(max(self.numel(), 1))}, {}, none);
  return medianDim(all, 0)[0];
}

} // namespace atenc::aten
