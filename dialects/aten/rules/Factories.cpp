#include "dialects/aten/rules/Factories.h"

#include <cmath>

namespace atenc::aten {

bool checksFillValue(const Meta &filled) {
  return numel(filled.shape) != 1 || opmathDType(filled.dtype) == filled.dtype;
}

void expectFillValue(const Expr &value, const Meta &filled) {
  expectRank(value, 0);
  if (checksFillValue(filled))
    expectFits(value, filled.dtype);
}

static SymInt integerRangeLength(const SymInt &extent, const SymInt &step) {
  require(ne(step, 0), "expects a step other than 0");
  SymInt sign = 2 * gt(step, 0) - 1;
  require(ge(extent * sign, 0), "cannot reach 'end' from 'start' in steps of ", step);
  return ceilDiv(extent * sign, step * sign);
}

SymInt arangeLength(const Scalar &start, const Scalar &end, const Scalar &step, DType dtype) {
  require(dtype != DType::Bool, "expects a dtype other than bool");
  auto [first, last, stride] = std::array{start.asInteger(), end.asInteger(), step.asInteger()};
  if (first && last && stride)
    return integerRangeLength(*last - *first, *stride);

  auto real = [](const Scalar &number) {
    std::optional<double> value = number.asDouble();
    // With a symbolic bound, the length can be expressed only if all three arguments are integers.
    if (!value)
      unsupported("a range that mixes a symbolic integer with a fraction");
    return *value;
  };
  auto whole = [&](const Scalar &number) -> std::optional<SymInt> {
    if (number.asInteger())
      return number.asInteger();
    double value = real(number);
    if (value != std::trunc(value) || std::abs(value) > 0x1p53)
      return std::nullopt;
    return static_cast<std::int64_t>(value);
  };
  first = whole(start), last = whole(end), stride = whole(step);
  if (first && last && stride)
    return integerRangeLength(*last - *first, *stride);

  require(real(step) != 0, "expects a step other than 0");
  double steps = (real(end) - real(start)) / real(step);
  require(steps >= 0 && steps < 0x1p63, "cannot reach 'end' from 'start' in steps of ", real(step));
  return static_cast<std::int64_t>(std::ceil(steps));
}

void inferSpaced(Meta &result, const Expr &start, const Expr &end, const SymInt &steps,
                 std::optional<DType> dtype) {
  expectRank(start, 0);
  expectRank(end, 0);
  require(dtype != DType::Bool || le(steps, 1).isTrue(), "expects a dtype other than bool");
  result.shape = {steps};
  bool hasComplex = isComplex(start.dtype()) || isComplex(end.dtype());
  require(!hasComplex || !dtype || isComplex(*dtype), "expects a complex dtype for complex ends");
  result.dtype = hasComplex ? DType::Complex64 : DType::F32;
}

SymInt lowerTriangleSize(const SymInt &rows, const SymInt &columns, const SymInt &diagonal) {
  require(ge(min(rows, columns), 0), "expects no negative size, but has ", Shape{rows, columns});
  auto triangle = [](const SymInt &side) { return floorDiv(max(side, 0) * (max(side, 0) + 1), 2); };
  // Count up to the diagonal as if rows were unbounded, then subtract what lies
  // past the last column.
  auto upTo = [&](const SymInt &offset) { return triangle(rows + offset) - triangle(offset); };
  SymInt offset = min(diagonal, columns);
  return upTo(offset) - upTo(offset - columns);
}

} // namespace atenc::aten
