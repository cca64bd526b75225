#include "runtime/symbolic/SymPolynomial.h"

#include <algorithm>

namespace atenc::sym {
namespace {

/// Each round merges one pair of mixed-radix digits.
constexpr int maxRounds = 64;

bool isRemainder(const Factor &factor) { return factor->kind == Atom::Kind::Mod; }

bool hasRemainder(const SymInt &sum) {
  return std::ranges::any_of(
      sum.terms(), [](const Term &term) { return std::ranges::any_of(term.factors, isRemainder); });
}

/// Joins `digit = x % n` with another part of the sum, where both have a common factor.
std::optional<SymInt> joinDigit(const SymInt &sum, const Node &digit) {
  auto [scale, rest] = factorOut(sum, digit);
  if (rest.isConstant())
    return std::nullopt;
  SymInt whole = scale * digit.lhs, nextScale = scale * digit.rhs;
  // x % n + n * (x // n) = x, and x % n - x = -n * (x // n)
  SymInt high = nextScale * digit.quotient;
  if (containsTerms(rest, high) || (!whole.isConstant() && containsTerms(rest, -whole)))
    return add(subtract(rest, high), whole);
  // x % n + n * (x // n % m) = x % (n * m), for a positive m
  for (const Factor &next : atomsOf(rest)) {
    if (!isRemainder(next) || !nodeOf(*next).positiveDivisor)
      continue;
    SymInt middle = nextScale * valueOf(next);
    if (containsTerms(rest, middle) &&
        (next->lhs == digit.quotient || mod(digit.quotient, next->rhs) == valueOf(next)))
      return add(subtract(rest, middle), scale * mod(digit.lhs, digit.rhs * next->rhs));
  }
  return std::nullopt;
}

std::optional<SymInt> joinAnyDigit(const SymInt &sum) {
  if (sum.terms().size() < 2 || !hasRemainder(sum))
    return std::nullopt;
  for (const Factor &atom : atomsOf(sum))
    if (isRemainder(atom))
      if (std::optional<SymInt> joined = attempt([&] { return joinDigit(sum, nodeOf(*atom)); }))
        return joined;
  return std::nullopt;
}

} // namespace

SymInt recombine(SymInt sum) {
  for (int round = 0; round < maxRounds; ++round) {
    std::optional<SymInt> joined = joinAnyDigit(sum);
    if (!joined)
      break;
    sum = *std::move(joined);
  }
  return sum;
}

} // namespace atenc::sym
