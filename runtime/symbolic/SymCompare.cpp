#include "runtime/symbolic/SymBounds.h"

#include <algorithm>

namespace atenc {

using namespace sym;
using Kind = Atom::Kind;

namespace {

constexpr Range truthValues{0, 1};

/// `terms == bound` or `terms <= bound`.
struct Comparison {
  SymInt terms;
  std::int64_t bound = 0;
};

/// Divides the comparison of `difference` with `limit` by its positive common factors. An equation
/// that divisibility rules out becomes `0 == 1`.
Comparison cancelPositiveFactors(Kind kind, const SymInt &difference, Wide limit) {
  SymInt terms = PolynomialBuilder::withOffset(difference, 0);
  limit -= difference.offset();
  if (terms == 0)
    return {0, narrow(limit)};
  Term common = contentOf(terms);
  if (kind == Kind::Equal && limit % common.coefficient != 0)
    return {0, 1};
  std::int64_t bound = narrow(floorQuotient(limit, common.coefficient));
  // A symbolic factor can be cancelled only if the comparison is a sign test.
  bool testsSign = bound == 0 || (bound == -1 && kind == Kind::LessEqual);
  std::erase_if(common.factors, [&](const Factor &f) { return !testsSign || f->range.min < 1; });
  SymInt reduced = divide(terms, valueOf(common)).quotient;
  return common.factors.empty() ? Comparison{reduced, bound}
                                : cancelPositiveFactors(kind, reduced, bound);
}

std::optional<Comparison> normalize(Kind kind, const SymInt &lhs, const SymInt &rhs) {
  return attempt([&] {
    // The offsets stay apart, since they may be near the limits of int64.
    SymInt difference =
        PolynomialBuilder::withOffset(lhs, 0) - PolynomialBuilder::withOffset(rhs, 0);
    return std::optional(
        cancelPositiveFactors(kind, difference, Wide(rhs.offset()) - lhs.offset()));
  });
}

/// Writes the comparison with positive coefficients on both sides.
std::optional<SymInt> makeComparison(Kind kind, const Comparison &comparison) {
  return attempt([&] {
    std::vector<Term> positive;
    std::ranges::copy_if(comparison.terms.terms(), std::back_inserter(positive),
                         [](const Term &term) { return term.coefficient > 0; });
    SymInt lhs = PolynomialBuilder::fromSorted(std::move(positive), 0);
    SymInt rhs = subtract(lhs, comparison.terms);
    if (lhs == 0 || (rhs != 0 && comparison.bound < 0))
      lhs = subtract(lhs, comparison.bound);
    else
      rhs = add(rhs, comparison.bound);
    return std::optional(makeAtom(kind, lhs, rhs, truthValues));
  });
}

/// `lhs <= rhs`, if it can be decided or put in canonical form without overflow.
std::optional<SymInt> ordered(const SymInt &lhs, const SymInt &rhs) {
  Prover prover;
  if (prover.lessEqual(lhs, rhs))
    return 1;
  if (prover.less(rhs, lhs))
    return 0;
  std::optional<Comparison> comparison = normalize(Kind::LessEqual, lhs, rhs);
  if (!comparison)
    return std::nullopt;
  const auto &[terms, bound] = *comparison;
  Range range = intervalOf(terms);
  if (range.min > bound)
    return 0;
  // Unlike an atom or either side, a sum of terms may exceed the greatest int64.
  if (range.max <= bound && (range.max != Range::infinity || terms.atom()))
    return 1;
  // Fold `1 <= condition` and `condition <= 0`, which convert a 0/1 integer back to a condition.
  if (terms.terms().size() == 1 && range == Range{-1, 0})
    return -terms;
  if (terms.terms().size() == 1 && range == truthValues)
    return negate(terms);
  return makeComparison(Kind::LessEqual, *comparison);
}

/// Whether `lhs` is always the one that `kind`, Min or Max, picks.
bool wins(Kind kind, const SymInt &lhs, const SymInt &rhs) {
  return kind == Kind::Min ? Prover().lessEqual(lhs, rhs) : Prover().lessEqual(rhs, lhs);
}

SymInt extremum(Kind kind, const SymInt &lhs, const SymInt &rhs) {
  if (lhs == rhs)
    return lhs;
  if (compare(lhs, rhs) > 0)
    return extremum(kind, rhs, lhs);
  if (wins(kind, lhs, rhs))
    return lhs;
  if (wins(kind, rhs, lhs))
    return rhs;
  // min(min(a, b), c) = min(a, c), if c <= b
  for (auto [nested, other] : {std::pair(&lhs, &rhs), std::pair(&rhs, &lhs)})
    if (const Atom *inner = atomOfKind(*nested, kind)) {
      if (wins(kind, *other, inner->rhs))
        return extremum(kind, inner->lhs, *other);
      if (wins(kind, *other, inner->lhs))
        return extremum(kind, inner->rhs, *other);
    }
  Range left = lhs.range(), right = rhs.range();
  auto pick = [&](std::int64_t a, std::int64_t b) {
    return kind == Kind::Min ? std::min(a, b) : std::max(a, b);
  };
  return makeAtom(kind, lhs, rhs, {pick(left.min, right.min), pick(left.max, right.max)});
}

} // namespace

SymInt min(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::min(lhs.offset(), rhs.offset());
  return extremum(Kind::Min, lhs, rhs);
}

SymInt max(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::max(lhs.offset(), rhs.offset());
  return extremum(Kind::Max, lhs, rhs);
}

SymInt eq(const SymInt &lhs, const SymInt &rhs) {
  if (bool same = lhs == rhs; same || (lhs.isConstant() && rhs.isConstant()))
    return same;
  if (compare(lhs, rhs) > 0)
    return eq(rhs, lhs);
  Prover prover;
  if (prover.less(lhs, rhs) || prover.less(rhs, lhs))
    return 0;
  if (prover.lessEqual(lhs, rhs) && prover.lessEqual(rhs, lhs))
    return 1;
  std::optional<Comparison> comparison = normalize(Kind::Equal, lhs, rhs);
  if (comparison && !comparison->terms.isConstant() && comparison->terms.terms()[0].coefficient < 0)
    comparison = normalize(Kind::Equal, rhs, lhs);
  if (!comparison)
    return makeAtom(Kind::Equal, lhs, rhs, truthValues);
  const auto &[terms, bound] = *comparison;
  Range range = intervalOf(terms);
  if (bound < range.min || bound > range.max)
    return 0;
  if (range.min == range.max)
    return 1;
  if (terms.atom() && range == truthValues)
    return bound == 1 ? terms : negate(terms);
  if (std::optional<SymInt> canonical = makeComparison(Kind::Equal, *comparison))
    return *std::move(canonical);
  return makeAtom(Kind::Equal, lhs, rhs, truthValues);
}

SymInt le(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return lhs.offset() <= rhs.offset();
  if (std::optional<SymInt> canonical = ordered(lhs, rhs))
    return *std::move(canonical);
  return makeAtom(Kind::LessEqual, lhs, rhs, truthValues);
}

SymInt ne(const SymInt &lhs, const SymInt &rhs) { return negate(eq(lhs, rhs)); }
SymInt lt(const SymInt &lhs, const SymInt &rhs) { return negate(le(rhs, lhs)); }
SymInt gt(const SymInt &lhs, const SymInt &rhs) { return lt(rhs, lhs); }
SymInt ge(const SymInt &lhs, const SymInt &rhs) { return le(rhs, lhs); }

SymInt negate(const SymInt &condition) {
  if (condition.isConstant())
    return condition.isFalse();
  // Not `a <= b` is `b + 1 <= a`.
  if (const Atom *atom = atomOfKind(condition, Kind::LessEqual))
    if (auto opposite = attempt([&] {
          SymInt terms = subtract(atom->rhs, atom->lhs);
          return makeComparison(Kind::LessEqual, {PolynomialBuilder::withOffset(terms, 0),
                                                  narrow(-1 - Wide(terms.offset()))});
        }))
      return *std::move(opposite);
  return subtract(1, condition);
}

// Uses min and not a product, which for n negated conditions would expand to 2^n terms.
SymInt both(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant() || rhs.isConstant())
    return lhs.isFalse() || rhs.isTrue() ? lhs : rhs;
  return lhs == negate(rhs) ? 0 : min(lhs, rhs);
}

SymInt either(const SymInt &lhs, const SymInt &rhs) {
  if (lhs.isConstant() || rhs.isConstant())
    return lhs.isTrue() || rhs.isFalse() ? lhs : rhs;
  return lhs == negate(rhs) ? 1 : max(lhs, rhs);
}

SymInt choose(const SymInt &condition, const SymInt &ifTrue, const SymInt &ifFalse) {
  if (condition.isConstant())
    return condition.isTrue() ? ifTrue : ifFalse;
  return ifFalse + condition * (ifTrue - ifFalse);
}

} // namespace atenc
