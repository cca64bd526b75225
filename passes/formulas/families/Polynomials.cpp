#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Repeat.h"

#include "dialects/aten/ops/Polynomials.formulas.inc"

namespace atenc::aten {

/// As in eager, a number that no i64 holds counts as negative.
static Expr degreeOf(Expr n) { return castTo(where(abs(n) < 0x1p63, n, -1), DType::I64); }

/// A three-term recurrence: P(0) = 1, P(1) = `first`, and P(k + 1) = next(k, P(k), P(k - 1)).
static Expr recur(Expr degree, Expr first,
                  llvm::function_ref<Expr(Expr k, Expr current, Expr previous)> next) {
  const Shape &shape = inferred().shape;
  Carried last = repeatWhile(
      {castTo(1, DType::I64), broadcastTo(first, shape),
       broadcastTo(castTo(1, first.dtype()), shape)},
      [&](const Carried &at) { return (at[0] < degree) & ~isNan(at[1]); },
      [&](const Carried &at) -> Carried {
        Expr advanced = next(castTo(at[0], first.dtype()), at[1], at[2]);
        return {at[0] + 1, where(at[0] < degree, advanced, at[1]), at[1]};
      });
  return where(degree > 0, last[1], eq(degree, 0));
}

template <int kind>
static Expr decomposeChebyshev(Expr x, Expr n) {
  Expr degree = degreeOf(n);
  // For |x| < 1 there is a closed form, which saves the recurrence's steps at high degrees.
  Expr isClosed = (degree > 8) & (abs(x) < 1);
  double offset = kind == 'T' ? 0 : kind == 'U' ? 1 : 0.5;
  auto wave = [&](Expr turns) { return (kind == 'T' || kind == 'V' ? cos : sin)(turns * acos(x)); };
  Expr first = kind == 'T' ? x : x + x + (kind == 'V' ? -1 : kind == 'W' ? 1 : 0);
  Expr stepped = recur(where(isClosed, 0, degree), first, [&](Expr, Expr current, Expr previous) {
    return (x + x) * current - previous;
  });
  return where(isClosed, wave(trunc(n) + offset) / wave(offset), stepped);
}

template <int kind>
static Expr decomposeShiftedChebyshev(Expr x, Expr n) {
  return decomposeChebyshev<kind>(x + x - 1, n);
}

/// Eager gives NaN for the degrees at which most values overflow.
static Expr hermite(Expr x, Expr n, int factor) {
  Expr degree = degreeOf(n);
  Expr isTooHigh = degree > (x.dtype() == DType::F64 ? 512 : 128);
  Expr value =
      recur(where(isTooHigh, 0, degree), factor * x, [&](Expr k, Expr current, Expr previous) {
        return factor * x * current - factor * k * previous;
      });
  return where(isTooHigh, notANumber, value);
}

static Expr decomposeHermiteH(Expr x, Expr n) { return hermite(x, n, 2); }
static Expr decomposeHermiteHe(Expr x, Expr n) { return hermite(x, n, 1); }

static Expr decomposeLaguerre(Expr x, Expr n) {
  return recur(degreeOf(n), 1 - x, [&](Expr k, Expr current, Expr previous) {
    return ((k + k + (1 - x)) * current - k * previous) / (k + 1);
  });
}

static Expr decomposeLegendre(Expr x, Expr n) {
  return recur(degreeOf(n), x, [&](Expr k, Expr current, Expr previous) {
    return ((k + k + 1) * x * current - k * previous) / (k + 1);
  });
}

} // namespace atenc::aten
