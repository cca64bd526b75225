#include "passes/formulas/ResizedAxis.h"

namespace atenc::aten {

Expr ResizedAxis::spacing() const {
  if (alignsCorners)
    return castTo(gt(to, 1) * (from - 1), dtype) / max(to - 1, 1);
  return factor > 0 ? castTo(1 / *factor, dtype) : castTo(from, dtype) / to;
}

Expr ResizedAxis::centers() const { return spacing() * (castTo(iota(to), dtype) + 0.5); }

Expr ResizedAxis::coordinates() const {
  return alignsCorners ? spacing() * iota(to) : centers() - 0.5;
}

static Expr choose(const SymInt &condition, const Expr &ifTrue, const Expr &ifFalse) {
  if (condition.isConstant())
    return condition.isTrue() ? ifTrue : ifFalse;
  return where(castTo(condition, DType::Bool), ifTrue, ifFalse);
}

static Expr positionAt(const Expr &coordinate, const ResizedAxis &axis) {
  return minimum(castTo(castTo(coordinate, DType::F32), DType::I64), axis.from - 1);
}

static Expr directPositions(ResizedAxis axis, bool isExact) {
  axis.dtype = DType::F32;
  if (isExact)
    return positionAt(axis.centers(), axis);
  Expr positions = positionAt(axis.spacing() * iota(axis.to), axis);
  if (!axis.factor)
    return positions;
  // Eager's direct kernel ignores the scale factor if the size is unchanged or doubled.
  SymInt isDoubled = eq(axis.to, 2 * axis.from);
  return choose(either(eq(axis.to, axis.from), isDoubled),
                div(iota(axis.to), 1 + isDoubled, "floor"), positions);
}

static Expr generalPositions(const ResizedAxis &axis, bool isExact) {
  if (!isExact)
    return positionAt(axis.spacing() * iota(axis.to), axis);
  Expr positions = positionAt(axis.centers(), axis);
  if (axis.dtype != DType::F32)
    return positions;
  // Eager's general kernel subtracts 0.5 from a center in a fused multiply-add, and adds it
  // back. The extra rounding moves only centers just below 1, so those are recomputed
  // exactly, in fixed point.
  constexpr std::int64_t half = std::int64_t{1} << 50;
  Expr halfSpacing = castTo(minimum(axis.spacing(), 2) * half, DType::I64);
  Expr shifted = castTo(halfSpacing * (2 * iota(axis.to) + 1) - half, DType::F32);
  return where(eq(positions, 0), positionAt(maximum(shifted / (2 * half), 0) + 0.5, axis),
               positions);
}

Expr ResizedAxis::nearestPositions(bool isExact, const SymInt &isDirect) const {
  // For a power-of-two ratio the float arithmetic is exact, so integer division gives equal
  // positions, and makes the gather as cheap as a view.
  for (std::int64_t ratio = 1; ratio <= 64; ratio *= 2)
    if (to == from * ratio && factor.value_or(ratio) == static_cast<double>(ratio))
      return div(iota(to), ratio, "floor");
  return choose(isDirect, directPositions(*this, isExact), generalPositions(*this, isExact));
}

} // namespace atenc::aten
