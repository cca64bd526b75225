#include "lib/import/sizes/Fraction.h"

#include "runtime/base/Error.h"

#include "llvm/ADT/STLExtras.h"

#include <bit>
#include <cmath>

namespace atenc::importer {
namespace {

/// These keep `fits` true for the size of any real tensor.
constexpr std::int64_t largestNumerator = 1 << 16, largestDenominator = 1 << 10;
constexpr std::int64_t largestExact = std::int64_t{1} << 51;

Fraction make(const SymInt &numerator, const SymInt &denominator,
              llvm::ArrayRef<Fraction> operands = {}) {
  auto constant = static_cast<std::uint64_t>(denominator.constant().value_or(0));
  Fraction result{numerator, denominator, !std::has_single_bit(constant),
                  both(le(numerator, largestExact), ge(numerator, -largestExact))};
  for (const Fraction &operand : operands)
    result.fits = both(result.fits, operand.fits);
  return result;
}

std::optional<Fraction> combine(llvm::StringRef op, llvm::ArrayRef<Fraction> operands) {
  const Fraction &x = operands.front(), &y = operands.back();
  SymInt xy = x.numerator * y.denominator, yx = y.numerator * x.denominator;
  if (op == "add" || op == "sub")
    return make(op == "add" ? xy + yx : xy - yx, x.denominator * y.denominator, operands);
  if (op == "mul")
    return make(x.numerator * y.numerator, x.denominator * y.denominator, operands);
  if (op == "div" && yx.range().min >= 0 && !yx.isFalse()) {
    // Division by zero has a check of its own.
    return make(xy, max(yx, 1), operands);
  }
  return std::nullopt;
}

} // namespace

std::optional<Fraction> Fraction::of(const SymInt &integer) {
  if (llvm::any_of(integer.symbols(), [](const SymInt &x) { return x.range().min < 0; }))
    return std::nullopt;
  Result<Fraction> result = guarded([&] { return make(integer, 1); });
  return result && !result->fits.isFalse() ? std::optional(*result) : std::nullopt;
}

std::optional<Fraction> Fraction::of(double value) {
  for (std::int64_t denominator = 1; denominator <= largestDenominator; denominator *= 2) {
    double numerator = value * static_cast<double>(denominator);
    if (std::abs(numerator) <= largestNumerator && numerator == std::trunc(numerator))
      return make(static_cast<std::int64_t>(numerator), denominator);
  }
  return std::nullopt;
}

std::optional<Fraction> Fraction::apply(llvm::StringRef op, llvm::ArrayRef<Fraction> operands) {
  if (op.empty())
    return operands.front();
  if (llvm::any_of(operands, std::mem_fn(&Fraction::isRounded)))
    return std::nullopt;
  // Coefficients may overflow.
  Result<std::optional<Fraction>> result = guarded([&]() -> std::optional<Fraction> {
    const Fraction &x = operands.front();
    return op == "neg" ? make(-x.numerator, x.denominator, x) : combine(op, operands);
  });
  return result && *result && !(*result)->fits.isFalse() ? *result : std::nullopt;
}

std::optional<SymInt> Fraction::toInteger(llvm::StringRef op) const {
  if (op == "floor")
    return floorDiv(numerator, denominator);
  if (op == "ceil")
    return ceilDiv(numerator, denominator);
  if (op == "trunc")
    return choose(ge(numerator, 0), floorDiv(numerator, denominator),
                  ceilDiv(numerator, denominator));
  if (op != "round")
    return std::nullopt;
  // A tie goes to the even neighbour.
  SymInt shifted = 2 * numerator + denominator, up = floorDiv(shifted, 2 * denominator);
  return up - eq(mod(shifted, 2 * denominator), 0) * mod(up, 2);
}

} // namespace atenc::importer
