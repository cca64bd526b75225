#include "runtime/symbolic/SymBounds.h"

#include <algorithm>

namespace atenc {

using namespace sym;
using Kind = Atom::Kind;

namespace {

/// Bounds the time and the stack that one proof takes.
constexpr int maxSteps = 400;
/// Stands for infinity: it stays outside int64 whatever finite bounds are added to it.
constexpr Wide unbounded = Wide(1) << 100;

Wide lowOf(Range range) { return range.min == Range::minusInfinity ? -unbounded : range.min; }
Wide highOf(Range range) { return range.max == Range::infinity ? unbounded : range.max; }

std::int64_t saturate(Wide value) {
  return static_cast<std::int64_t>(std::clamp<Wide>(value, Range::minusInfinity, Range::infinity));
}

Wide multiplyEnds(Wide lhs, Wide rhs) {
  if (lhs == 0 || rhs == 0)
    return 0;
  if (fits(lhs) && fits(rhs))
    return lhs * rhs;
  return (lhs < 0) == (rhs < 0) ? unbounded : -unbounded;
}

Range multiplyRange(Wide low, Wide high, Range range) {
  auto [least, greatest] =
      std::minmax({multiplyEnds(low, lowOf(range)), multiplyEnds(low, highOf(range)),
                   multiplyEnds(high, lowOf(range)), multiplyEnds(high, highOf(range))});
  return {saturate(least), saturate(greatest)};
}

template <typename RangeOfAtom>
Range intervalWith(const SymInt &value, const RangeOfAtom &rangeOfAtom) {
  Wide low = value.offset(), high = value.offset();
  for (const Term &term : value.terms()) {
    Range range = multiplyRange(term.coefficient, term.coefficient, rangeOfAtom(*term.factors[0]));
    for (const Factor &factor : std::span(term.factors).subspan(1))
      range = multiplyRange(lowOf(range), highOf(range), rangeOfAtom(*factor));
    low += lowOf(range);
    high += highOf(range);
  }
  return {saturate(low), saturate(high)};
}

/// Narrows the range of `atom + offset`, given that the atom fits in int64: `s - 2^63` is negative.
Range finiteRange(const SymInt &value, Range range) {
  if (value.offset() == 0 || !PolynomialBuilder::withOffset(value, 0).atom())
    return range;
  return {std::max(range.min, saturate(Wide(Range::minusInfinity) + value.offset())),
          std::min(range.max, saturate(Wide(Range::infinity) + value.offset()))};
}

/// Whether the value is linear in atoms that vary freely, so that its interval cannot be improved.
bool hasExactInterval(const SymInt &value) {
  return std::ranges::all_of(value.terms(), [](const Term &term) {
    return term.factors.size() == 1 && nodeOf(*term.factors[0]).depth == 0;
  });
}

/// The deepest atom goes first, since its bounds may cancel against the other terms. On a tie,
/// prefer an atom that causes a case split, since each case may then bound the rest differently.
const Node &atomToEliminate(const SymInt &value) {
  const Node *best = &nodeOf(*value.terms().front().factors.front());
  int bestRank = -1;
  for (const Term &term : value.terms())
    for (const Factor &factor : term.factors) {
      bool splits = factor->kind == (term.coefficient > 0 ? Kind::Min : Kind::Max);
      int rank = 2 * nodeOf(*factor).depth + (splits || factor->kind == Kind::Index ? 1 : 0);
      if (rank > bestRank) {
        best = &nodeOf(*factor);
        bestRank = rank;
      }
    }
  return *best;
}

bool hasNonNegativeFactors(const Term &term) {
  return std::ranges::all_of(term.factors, [](const Factor &f) { return f->range.min >= 0; });
}

SymInt upperBoundOfTerm(const Term &term) {
  if (!hasNonNegativeFactors(term))
    return valueOf(term);
  SymInt bound = term.coefficient;
  for (const Factor &factor : term.factors) {
    if (const std::optional<SymInt> &upper = nodeOf(*factor).upper)
      bound *= term.coefficient > 0 ? *upper : SymInt(factor->range.min);
    else
      bound *= valueOf(factor);
  }
  return bound;
}

} // namespace

Range sym::intervalOf(const SymInt &value) {
  return intervalWith(value, [](const Atom &atom) { return atom.range; });
}

SymInt sym::upperBoundOf(const SymInt &value) {
  SymInt bound = value.offset();
  for (const Term &term : value.terms())
    bound = add(bound, upperBoundOfTerm(term));
  return bound;
}

Range SymInt::range() const {
  Range range = intervalOf(*this);
  // The sign matters most, and interval arithmetic loses it in expressions such as `s - 1 - i`.
  if (range.min < 0 && range.max >= 0 && !hasExactInterval(*this) && Prover().lessEqual(0, *this))
    range.min = 0;
  return range;
}

void Prover::assumePositive(const SymInt &value) {
  if (value.terms().size() != 1 || value.offset() > 0)
    return;
  const Term &term = value.terms().front();
  bool linear = term.factors.size() == 1;
  if (term.coefficient < 0 || (!linear && !hasNonNegativeFactors(term)))
    return;
  std::int64_t least =
      linear ? saturate(-floorQuotient(Wide(value.offset()) - 1, term.coefficient)) : 1;
  for (const Factor &factor : term.factors)
    if (rangeOf(*factor).min < least && least <= factor->range.max)
      minima_.emplace_back(factor, least);
}

void Prover::assumeLoopsRun(const SymInt &value) {
  for (const Term &term : value.terms())
    for (const Factor &factor : term.factors)
      if (factor->kind == Kind::Index)
        assumePositive(factor->lhs);
}

bool Prover::hasGap(const SymInt &lhs, const SymInt &rhs, std::int64_t gap) {
  // Every value is an int64, so the limits are true bounds here, and nothing overflows.
  Range left = finiteRange(lhs, rangeOf(lhs)), right = finiteRange(rhs, rangeOf(rhs));
  if (Wide(left.max) + gap <= right.min)
    return true;
  if (Wide(left.min) + gap > right.max)
    return false;
  stepsLeft_ = maxSteps;
  return attempt([&] { return nonNegative(subtract(subtract(rhs, lhs), gap)); });
}

Range Prover::rangeOf(const Atom &atom) const {
  Range range = atom.range;
  for (const auto &[factor, least] : minima_)
    if (sameAtom(*factor, atom))
      range.min = std::max(range.min, least);
  return range;
}

Range Prover::rangeOf(const SymInt &value) const {
  return intervalWith(value, [this](const Atom &atom) { return rangeOf(atom); });
}

bool Prover::nonNegative(const SymInt &value) {
  assumeLoopsRun(value);
  Range range = rangeOf(value);
  if (range.min >= 0)
    return true;
  if (range.max < 0 || hasExactInterval(value) || --stepsLeft_ < 0)
    return false;
  // The goal is `atom * goal.quotient + goal.rest >= 0`.
  const Node &atom = atomToEliminate(value);
  Division goal = factorOut(value, atom);
  if (nonNegative(goal.quotient))
    return holdsAtLeast(goal, atom);
  if (nonNegative(-goal.quotient))
    return holdsAtGreatest(goal, atom);
  return holdsAtBothEnds(goal, atom);
}

bool Prover::holdsAt(const Division &goal, const SymInt &bound) {
  return stepsLeft_ >= 0 && nonNegative(add(goal.rest, bound * goal.quotient));
}

bool Prover::holdsAtLeast(const Division &goal, const Node &atom) {
  if (atom.kind == Kind::Min)
    return holdsAt(goal, atom.lhs) && holdsAt(goal, atom.rhs);
  std::int64_t least = rangeOf(atom).min;
  if (least != Range::minusInfinity && holdsAt(goal, least))
    return true;
  if (atom.kind == Kind::Max)
    return holdsAt(goal, atom.lhs) || holdsAt(goal, atom.rhs);
  return atom.kind == Kind::FloorDiv && atom.positiveDivisor &&
         holdsScaled(goal, atom.rhs, add(subtract(atom.lhs, atom.rhs), 1));
}

bool Prover::holdsAtGreatest(const Division &goal, const Node &atom) {
  if (atom.upper && holdsAt(goal, *atom.upper))
    return true;
  switch (atom.kind) {
  case Kind::Index:
    return false;
  case Kind::Max:
    return holdsAt(goal, atom.lhs) && holdsAt(goal, atom.rhs);
  case Kind::Min:
    return holdsAt(goal, atom.lhs) || holdsAt(goal, atom.rhs);
  case Kind::Mod:
    return atom.positiveDivisor && rangeOf(atom.lhs).min >= 0 && holdsAt(goal, atom.lhs);
  case Kind::FloorDiv:
    if (atom.positiveDivisor && holdsScaled(goal, atom.rhs, atom.lhs))
      return true;
    [[fallthrough]];
  default:
    return atom.range.max != Range::infinity && holdsAt(goal, atom.range.max);
  }
}

/// A goal that is linear in the atom has its minimum at one end of the atom's range.
bool Prover::holdsAtBothEnds(const Division &goal, const Node &atom) {
  if (atom.kind == Kind::Min || atom.kind == Kind::Max)
    return holdsAt(goal, atom.lhs) && holdsAt(goal, atom.rhs);
  Range range = rangeOf(atom);
  if (range.min == Range::minusInfinity || (!atom.upper && range.max == Range::infinity))
    return false;
  return holdsAt(goal, range.min) && holdsAt(goal, atom.upper.value_or(range.max));
}

/// For an atom that is a floor division, where `bound` bounds `divisor * atom`. An integer n is
/// non-negative if `n * divisor > -divisor`.
bool Prover::holdsScaled(const Division &goal, const SymInt &divisor, const SymInt &bound) {
  assumePositive(divisor);
  return holdsAt({goal.quotient, subtract(add(goal.rest, 1) * divisor, 1)}, bound);
}

} // namespace atenc
