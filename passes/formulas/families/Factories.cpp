// Every formula's result is converted and broadcast, so a constant tensor is just its value.

#include "dialects/aten/rules/Factories.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Overflow.h"

#include "dialects/aten/ops/Factories.formulas.inc"

namespace atenc::aten {

using MaybeDType = std::optional<DType>;
using MaybeDevice = const std::optional<std::string> &;

/// Eager checks a number for overflow, but copies a tensor.
static Expr filling(Expr value) {
  bool isChecked = value.isNumber() && checksFillValue(inferred());
  return isChecked ? checkedCast(value, inferred().dtype) : value;
}

static Expr decomposeFull(const Shape &, Expr value, MaybeDType, MaybeDevice) {
  return filling(value);
}
static Expr decomposeFullLike(Expr, Expr value, MaybeDType, MaybeDevice) { return filling(value); }
static Expr decomposeNewFull(Expr, const Shape &, Expr value, MaybeDType, MaybeDevice) {
  return filling(value);
}
static Expr decomposeScalarTensor(Expr value, MaybeDType, MaybeDevice) { return filling(value); }
static Expr decomposeFill(Expr, Expr value) { return filling(value); }
static Expr decomposeZero(Expr) { return 0; }

static Expr decomposeZeros(const Shape &, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeZerosLike(Expr, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeNewZeros(Expr, const Shape &, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeOnes(const Shape &, MaybeDType, MaybeDevice) { return 1; }
static Expr decomposeOnesLike(Expr, MaybeDType, MaybeDevice) { return 1; }
static Expr decomposeNewOnes(Expr, const Shape &, MaybeDType, MaybeDevice) { return 1; }

// `empty` gives zeros: a constant needs no buffer, so it is cheaper than uninitialized memory.
static Expr decomposeEmpty(const Shape &, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeEmptyLike(Expr, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeNewEmpty(Expr, const Shape &, MaybeDType, MaybeDevice) { return 0; }
static Expr decomposeEmptyStrided(const Shape &, const Shape &, MaybeDType, MaybeDevice) {
  return 0;
}
static Expr decomposeEmptyPermuted(const Shape &, const Dims &, MaybeDType, MaybeDevice) {
  return 0;
}
static Expr decomposeNewEmptyStrided(Expr, const Shape &, const Shape &, MaybeDType, MaybeDevice) {
  return 0;
}

static Expr decomposeArange(const Scalar &start, const Scalar &, const Scalar &step, MaybeDType,
                            MaybeDevice) {
  return progression(start, step, inferred().shape[0], inferred().dtype, inferred().device);
}

static Expr decomposeProgression(Expr start, Expr step, const SymInt &length, MaybeDType,
                                 MaybeDevice) {
  DType dtype = inferred().dtype;
  DType wide = opmathDType(dtype) == dtype ? DType::F64 : DType::F32;
  if (!isFloat(dtype) || (!isFloat(start.dtype()) && !isFloat(step.dtype())))
    wide = DType::I64;
  auto operand = [&](Expr number) {
    return wide == DType::I64 && isFloat(number.dtype()) ? castTo(number, wide) : number;
  };
  auto is = [](Expr number, double value) {
    std::optional<Scalar> literal = number.literal();
    return literal && literal->is(value);
  };
  Expr values = castTo(iota(length), wide);
  if (!is(step, 1))
    values = values * operand(step);
  return is(start, 0) ? values : values + operand(start);
}

/// Each half counts from its own end, so that both ends are exact.
static Expr evenlySpaced(Expr start, Expr end, const SymInt &steps, DType wide) {
  auto convert = le(steps, 1).isTrue() ? castTo : checkedCast;
  start = castTo(convert(start, inferred().dtype), wide);
  end = castTo(convert(end, inferred().dtype), wide);
  Expr step = (end - start) / max(steps - 1, 1);
  Expr index = iota(steps);
  return where(index < max(floorDiv(steps, 2), 1), start + step * index,
               end - step * (steps - 1 - index));
}

static Expr decomposeLinspace(Expr start, Expr end, const SymInt &steps, MaybeDType, MaybeDevice) {
  DType dtype = inferred().dtype;
  return evenlySpaced(start, end, steps, isInexact(dtype) ? opmathDType(dtype) : DType::F64);
}

static Expr decomposeLogspace(Expr start, Expr end, const SymInt &steps, double base, MaybeDType,
                              MaybeDevice) {
  return pow(Expr(base),
             evenlySpaced(start, end, steps,
                          isComplex(inferred().dtype) ? DType::Complex128 : DType::F64));
}

static Expr decomposeEye(const SymInt &, const std::optional<SymInt> &, MaybeDType, MaybeDevice) {
  std::vector<Expr> indices = indicesOf(inferred().shape);
  return eq(indices[0], indices[1]);
}

static Expr indicesOfTrue(Expr mask) { return t(nonzeroStatic(mask, inferred().shape[1])); }

static Expr decomposeTrilIndices(const SymInt &row, const SymInt &col, const SymInt &offset,
                                 MaybeDType, MaybeDevice) {
  return indicesOfTrue(tril(broadcastTo(castTo(true, DType::Bool), {row, col}), offset));
}

static Expr decomposeTriuIndices(const SymInt &row, const SymInt &col, const SymInt &offset,
                                 MaybeDType, MaybeDevice) {
  return indicesOfTrue(triu(broadcastTo(castTo(true, DType::Bool), {row, col}), offset));
}

} // namespace atenc::aten
