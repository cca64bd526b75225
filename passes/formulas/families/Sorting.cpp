#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Sorting.formulas.inc"

namespace atenc::aten {

using Ordered = std::array<Expr, 2>;

/// Swaps `dim` with the last dimension, which undoes itself. A 0-d tensor becomes a vector.
static Expr swapWithLast(Expr value, std::int64_t dim) {
  if (value.rank() == 0)
    return reshapeTo(value, {1});
  return wrapDim(dim, value.rank()) == value.rank() - 1 ? value : transpose(value, dim, -1);
}

/// The elements of `rows` at `positions` of the last dimension.
static Expr takeFromRows(Expr rows, Expr positions) {
  std::vector<Expr> indices = indicesOf(positions.shape());
  indices.back() = positions;
  return primGather(rows, indices);
}

/// Returns the elements of `rows` at `positions`, and those positions, as the op's two results.
static Ordered pick(Expr rows, Expr positions, std::int64_t dim) {
  return {asResult(swapWithLast(takeFromRows(rows, positions), dim)),
          asResult(swapWithLast(positions, dim))};
}

/// The index in each row of the element that sorts to position `rank`.
static Expr positionOfRank(Expr rows, const SymInt &rank) {
  return slice(primSort(rows, rank + 1, /*descending=*/false, /*only_last=*/true), -1, rank);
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

static Ordered decomposeNanmedianDim(Expr self, std::int64_t dim, bool) {
  Expr rows = swapWithLast(self, dim);
  Expr numbers = sumOver(castTo(~isNan(rows), DType::I64), {rows.rank() - 1});
  Expr order = primSort(rows, ceilDiv(rows.size(-1), 2), /*descending=*/false);
  return pick(rows, takeFromRows(order, div(maximum(numbers - 1, 0), 2, "floor")), dim);
}

/// In a sorted row, the mode is the last element of the first longest run.
static Ordered decomposeMode(Expr self, std::int64_t dim, bool) {
  Expr rows = swapWithLast(self, dim);
  auto [sorted, order] = sort(rows);
  Expr position = iota(rows.size(-1));
  Expr start = primScan(where(ne(sorted, roll(sorted, {1}, {-1})), position, 0), -1, "max");
  return pick(rows, takeFromRows(order, argmax(position - start, -1, /*keepdim=*/true)), dim);
}

/// Flattens `self`. An empty tensor becomes a single NaN, which is then its median.
static Expr elementsOrNan(Expr self) {
  // Eager converts NaN to an integer as x86 does.
  Scalar nan = isFloat(self.dtype())       ? Scalar(notANumber)
               : bytesOf(self.dtype()) < 4 ? Scalar(0)
                                           : lowestOf(self.dtype());
  Expr none = castTo(nan, self.dtype());
  if (self.numel() == 0)
    return reshapeTo(none, {1});
  Expr all = reshapeTo(self, {self.numel()});
  return gt(self.numel(), 0).isTrue() ? all
                                      : primGather(all, {iota(max(self.numel(), 1))}, {}, none);
}

static Expr decomposeMedian(Expr self) { return medianDim(elementsOrNan(self), 0)[0]; }
static Expr decomposeNanmedian(Expr self) { return nanmedianDim(elementsOrNan(self), 0)[0]; }

} // namespace atenc::aten
