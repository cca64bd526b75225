#include "lib/import/sizes/RoundDecimal.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/Diagnostics.h"

#include <cmath>

namespace atenc::importer {

using aten::Expr;

/// Veltkamp's split into two floats of half the precision, whose products are exact.
static std::pair<Expr, Expr> halvesOf(const Expr &x) {
  Expr scaled = x * (0x1p27 + 1), high = scaled - (scaled - x);
  return {high, x - high};
}

/// The exact `x * factor` minus the rounded one, by Dekker's algorithm.
static Expr productError(const Expr &x, double factor) {
  auto [high, low] = halvesOf(x);
  auto [factorHigh, factorLow] = halvesOf(aten::castTo(factor, DType::F64));
  return high * factorHigh - x * factor + high * factorLow + low * factorHigh + low * factorLow;
}

Expr roundDecimal(const Expr &x, std::int64_t digits) {
  // The largest power of ten that an f64 holds exactly.
  if (constexpr std::int64_t most = 22; digits < -most || digits > most)
    aten::unsupported("'round' to ", digits, " digits");
  double power = std::pow(10.0, std::abs(digits));
  Expr scaled = digits < 0 ? x / power : x * power;
  // If scaling rounded to a tie, the rounding error tells which side of the tie `x` is on.
  Expr lost =
      digits < 0 ? x - scaled * power - productError(scaled, power) : productError(x, power);
  Expr isTie = aten::eq(scaled - aten::floor(scaled), 0.5);
  Expr whole = aten::round(aten::where(isTie, scaled + 0.5 * aten::sign(lost), scaled));
  return aten::where(aten::abs(scaled) < 0x1p53, digits < 0 ? whole * power : whole / power, x);
}

} // namespace atenc::importer
