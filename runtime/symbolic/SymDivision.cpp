#include "runtime/symbolic/SymBounds.h"

#include <algorithm>

namespace atenc {

using namespace sym;
using Kind = Atom::Kind;

namespace {

constexpr std::size_t maxCommonFactors = 12;

/// A division in lower terms. The quotient is `whole + floorDiv(dividend, divisor)`, and the
/// remainder is `scale * mod(dividend, divisor) + low`.
struct Fraction {
  SymInt dividend, divisor;
  SymInt whole = 0, scale = 1, low = 0;
  bool positiveDivisor = false;
};

/// For a divisor that is at least 1, whatever its range says.
Range quotientRange(Range dividend, Range divisor) {
  std::int64_t least = std::max<std::int64_t>(divisor.min, 1);
  std::int64_t greatest = std::max(divisor.max, least);
  Range range;
  if (dividend.min != Range::minusInfinity)
    range.min = narrow(floorQuotient(dividend.min, dividend.min < 0 ? least : greatest));
  if (dividend.max != Range::infinity)
    range.max = narrow(floorQuotient(dividend.max, dividend.max < 0 ? greatest : least));
  return range;
}

/// The quotient by a positive divisor, if it is provably constant.
std::optional<std::int64_t> constantQuotient(const SymInt &dividend, const SymInt &divisor,
                                             Prover &prover) {
  Range range = quotientRange(intervalOf(dividend), intervalOf(divisor));
  if (range.min == range.max)
    return range.min;
  if (divisor.isConstant())
    return std::nullopt;
  if (prover.lessEqual(0, dividend))
    return prover.less(dividend, divisor) ? std::optional(0) : std::nullopt;
  // A reversed index gives a dividend such as `-1 - i`.
  if (prover.less(dividend, 0) && prover.lessEqual(-divisor, dividend))
    return -1;
  return std::nullopt;
}

/// The quotient and the remainder by a positive divisor, if neither needs a division.
std::optional<Division> divideFully(const SymInt &dividend, const SymInt &divisor, Prover &prover) {
  Division division = divide(dividend, divisor);
  if (std::optional<std::int64_t> carry = constantQuotient(division.rest, divisor, prover))
    return Division{add(division.quotient, *carry), subtract(division.rest, *carry * divisor)};
  return std::nullopt;
}

void addCandidate(std::vector<SymInt> &candidates, SymInt candidate) {
  if (candidate != 1 && candidates.size() < maxCommonFactors &&
      std::ranges::find(candidates, candidate) == candidates.end())
    candidates.push_back(std::move(candidate));
}

/// Factors of the divisor that some part of the dividend may be a multiple of.
std::vector<SymInt> commonFactors(const SymInt &dividend, const SymInt &divisor) {
  std::vector<SymInt> candidates;
  Term content = contentOf(divisor);
  for (const Term &term : dividend.terms()) {
    Term common = commonFactor(term, content);
    for (std::size_t i = 0, known = candidates.size(); i < known; ++i)
      addCandidate(candidates, valueOf(commonFactor(common, contentOf(candidates[i]))));
    addCandidate(candidates, valueOf(std::move(common)));
  }
  if (divisor.terms().size() + (divisor.offset() != 0 ? 1 : 0) < 2)
    return candidates;
  // Sums are not factorised, but an atom's coefficient may reveal one: `s + 1` in `i * s + i + j`.
  auto primitivePart = [](const SymInt &sum) {
    return divide(sum, valueOf(contentOf(sum))).quotient;
  };
  addCandidate(candidates, primitivePart(divisor));
  for (const Factor &atom : atomsOf(dividend))
    if (SymInt stride = primitivePart(factorOut(dividend, *atom).quotient);
        !stride.isConstant() && divideExactly(divisor, stride))
      addCandidate(candidates, std::move(stride));
  return candidates;
}

void takeOutMultiples(Fraction &fraction) {
  auto length = [](const SymInt &sum) { return sum.terms().size() + (sum.offset() != 0 ? 1 : 0); };
  Division division = divide(fraction.dividend, fraction.divisor);
  // Dividing by a sum may not shorten the dividend: `i * s` by `s + 1` leaves the remainder `-i`.
  if (length(fraction.divisor) > 1 && length(division.rest) >= length(fraction.dividend))
    return;
  fraction.whole = add(fraction.whole, division.quotient);
  fraction.dividend = std::move(division.rest);
}

/// Divides both sides by a positive factor of the divisor, if that takes no division.
bool cancel(Fraction &fraction, const SymInt &factor, Prover &prover) {
  std::optional<Division> parts = divideFully(fraction.dividend, factor, prover);
  std::optional<SymInt> divisor = parts ? divideExactly(fraction.divisor, factor) : std::nullopt;
  if (!parts || !divisor)
    return false;
  fraction.low = add(fraction.low, fraction.scale * parts->rest);
  fraction.scale *= factor;
  fraction.dividend = std::move(parts->quotient);
  fraction.divisor = *std::move(divisor);
  return true;
}

bool cancelAnyFactor(Fraction &fraction, Prover &prover) {
  if (cancel(fraction, SymInt(fraction.divisor), prover))
    return true;
  // The divisor is not zero, so a non-negative factor of it is positive.
  return std::ranges::any_of(commonFactors(fraction.dividend, fraction.divisor),
                             [&](const SymInt &factor) {
                               return factor != fraction.divisor && prover.lessEqual(0, factor) &&
                                      cancel(fraction, factor, prover);
                             });
}

Fraction lowestTerms(const SymInt &dividend, const SymInt &divisor) {
  Fraction fraction{dividend, divisor};
  Prover prover;
  prover.assumeLoopsRun(dividend);
  fraction.positiveDivisor = prover.lessEqual(0, divisor);
  if (!fraction.positiveDivisor && prover.lessEqual(divisor, 0))
    fraction = {-dividend, -divisor, 0, -1, 0, true};
  takeOutMultiples(fraction);
  while (fraction.positiveDivisor && fraction.dividend != 0) {
    prover.assumePositive(fraction.divisor);
    if (!cancelAnyFactor(fraction, prover))
      break;
    takeOutMultiples(fraction);
  }
  // Prove the divisor's sign afresh. Equal atoms are interchangeable, so an atom may not assume
  // that a loop runs once that loop's index has cancelled out.
  Prover afterwards;
  afterwards.assumeLoopsRun(fraction.dividend);
  fraction.positiveDivisor = afterwards.lessEqual(0, fraction.divisor);
  return fraction;
}

Fraction reduce(const SymInt &dividend, const SymInt &divisor) {
  if (auto fraction = attempt([&] { return std::optional(lowestTerms(dividend, divisor)); }))
    return *std::move(fraction);
  return {dividend, divisor};
}

/// For a positive divisor.
std::optional<SymInt> mergeNestedQuotient(const SymInt &dividend, const SymInt &divisor) {
  // (x % (d * n)) // d = (x // d) % n, so that a mixed-radix digit has one canonical form.
  if (const Atom *inner = atomOfKind(dividend, Kind::Mod); inner && nodeOf(*inner).positiveDivisor)
    if (std::optional<SymInt> count = divideExactly(inner->rhs, divisor))
      return mod(floorDiv(inner->lhs, divisor), *count);
  // (x // n + y) // d = (x + n * y) // (n * d)
  for (const Term &term : dividend.terms()) {
    const Atom &inner = *term.factors.front();
    if (term.coefficient == 1 && term.factors.size() == 1 && inner.kind == Kind::FloorDiv)
      return floorDiv(inner.lhs + inner.rhs * subtract(dividend, valueOf(term)),
                      inner.rhs * divisor);
  }
  return std::nullopt;
}

/// (k * (x % n) + y) % d = (k * x + y) % d, if d divides k * n.
std::optional<SymInt> mergeNestedRemainder(const SymInt &dividend, const SymInt &divisor) {
  for (const Factor &inner : atomsOf(dividend)) {
    if (inner->kind != Kind::Mod)
      continue;
    Division parts = factorOut(dividend, *inner);
    if (divideExactly(parts.quotient * inner->rhs, divisor))
      return mod(parts.quotient * inner->lhs + parts.rest, divisor);
  }
  return std::nullopt;
}

/// Just `floorDiv(dividend, divisor)`, of a fraction in lowest terms.
SymInt quotientOf(const Fraction &fraction) {
  const SymInt &dividend = fraction.dividend, &divisor = fraction.divisor;
  if (dividend == 0)
    return 0;
  Node node{{Kind::FloorDiv, {}, dividend, divisor}};
  if (!fraction.positiveDivisor)
    return makeAtom(std::move(node));
  if (auto merged = attempt([&] { return mergeNestedQuotient(dividend, divisor); }))
    return *std::move(merged);
  node.positiveDivisor = true;
  node.range = quotientRange(dividend.range(), intervalOf(divisor));
  node.upper = attempt([&]() -> std::optional<SymInt> {
    SymInt bound = upperBoundOf(dividend);
    if (bound == dividend)
      return std::nullopt;
    Fraction greatest = reduce(bound, divisor);
    return greatest.dividend == 0 ? std::optional(greatest.whole) : std::nullopt;
  });
  if (node.upper)
    node.range.max = std::min(node.range.max, intervalOf(*node.upper).max);
  return makeAtom(std::move(node));
}

/// Just `mod(dividend, divisor)`, of a fraction in lowest terms.
SymInt remainderOf(const Fraction &fraction) {
  const SymInt &dividend = fraction.dividend, &divisor = fraction.divisor;
  if (dividend == 0)
    return 0;
  if (auto merged = attempt([&] { return mergeNestedRemainder(dividend, divisor); }))
    return *std::move(merged);
  Node node{{Kind::Mod, {}, dividend, divisor}};
  node.quotient = quotientOf(fraction);
  if (node.quotient.isConstant())
    return subtract(dividend, node.quotient * divisor);
  if (fraction.positiveDivisor) {
    node.positiveDivisor = true;
    node.upper = subtract(divisor, 1);
    node.range = {0, intervalOf(*node.upper).max};
    if (Range range = intervalOf(dividend); range.min >= 0)
      node.range.max = std::min(node.range.max, range.max);
  }
  return makeAtom(std::move(node));
}

void checkDivisor(const SymInt &divisor) {
  if (divisor == 0)
    fail(StatusCode::InvalidArgument, "division by zero in a size or an index");
}

} // namespace

SymInt floorDiv(const SymInt &lhs, const SymInt &rhs) {
  checkDivisor(rhs);
  if (rhs == 1)
    return lhs;
  if (lhs.isConstant() && rhs.isConstant())
    return narrow(floorQuotient(lhs.offset(), rhs.offset()));
  Fraction fraction = reduce(lhs, rhs);
  return fraction.whole + quotientOf(fraction);
}

SymInt mod(const SymInt &lhs, const SymInt &rhs) {
  checkDivisor(rhs);
  if (lhs.isConstant() && rhs.isConstant())
    return narrow(lhs.offset() - floorQuotient(lhs.offset(), rhs.offset()) * rhs.offset());
  Fraction fraction = reduce(lhs, rhs);
  return add(fraction.scale * remainderOf(fraction), fraction.low);
}

SymInt ceilDiv(const SymInt &lhs, const SymInt &rhs) {
  checkDivisor(rhs);
  if (lhs.isConstant() && rhs.isConstant())
    return narrow(-floorQuotient(-Wide(lhs.offset()), rhs.offset()));
  // Unlike `lhs + rhs - 1`, this does not overflow for a huge step.
  return floorDiv(lhs - 1, rhs) + 1;
}

} // namespace atenc
