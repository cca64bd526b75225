#pragma once

// Bounds and inequality proofs, internal to SymInt.

#include "runtime/symbolic/SymPolynomial.h"

namespace atenc::sym {

/// Bounds by interval arithmetic alone: quick, but blind to how atoms depend on each other.
Range intervalOf(const SymInt &value);

/// A symbolic upper bound, which replaces loop indices by `extent - 1`, and remainders by
/// `divisor - 1`.
SymInt upperBoundOf(const SymInt &value);

/// Proves inequalities by replacing one atom after another with a bound of it, outermost first.
/// The answer `false` means only that no proof was found.
class Prover {
public:
  /// Later proofs may use that `value >= 1`.
  void assumePositive(const SymInt &value);
  /// Later proofs may assume `extent >= 1` for each loop index among `value`'s factors.
  void assumeLoopsRun(const SymInt &value);

  bool lessEqual(const SymInt &lhs, const SymInt &rhs) { return hasGap(lhs, rhs, 0); }
  bool less(const SymInt &lhs, const SymInt &rhs) { return hasGap(lhs, rhs, 1); }

private:
  bool hasGap(const SymInt &lhs, const SymInt &rhs, std::int64_t gap);
  Range rangeOf(const Atom &atom) const;
  Range rangeOf(const SymInt &value) const;
  bool nonNegative(const SymInt &value);
  bool holdsAt(const Division &goal, const SymInt &bound);
  bool holdsAtLeast(const Division &goal, const Node &atom);
  bool holdsAtGreatest(const Division &goal, const Node &atom);
  bool holdsAtBothEnds(const Division &goal, const Node &atom);
  bool holdsScaled(const Division &goal, const SymInt &divisor, const SymInt &bound);

  std::vector<std::pair<Factor, std::int64_t>> minima_;
  int stepsLeft_ = 0;
};

} // namespace atenc::sym
