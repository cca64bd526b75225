#pragma once

// Polynomial arithmetic, internal to SymInt. Everything here treats atoms as opaque.

#include "runtime/base/Error.h"
#include "runtime/symbolic/SymInt.h"

namespace atenc {

/// Collects terms in any order, and builds their sum in canonical form: factors in ascending order,
/// and terms by descending degree and then by their factors. That is a monomial order, so
/// multiplying by a term keeps it, and long division ends.
class PolynomialBuilder {
public:
  void add(Term term);
  void add(const SymInt &value);
  SymInt build() &&;

  /// For terms that are already canonical.
  static SymInt fromSorted(std::vector<Term> terms, std::int64_t offset);
  static SymInt withOffset(SymInt value, std::int64_t offset);

private:
  std::vector<Term> terms_;
  std::int64_t offset_ = 0;
};

namespace sym {

__extension__ using Wide = __int128;
using Factor = std::shared_ptr<const Atom>;

/// Every `Atom` is a `Node`, which caches properties that are computed when the atom is created.
struct Node : Atom {
  std::size_t hash = 0;
  /// The nesting depth: greater than that of any atom in the arguments or the extent.
  int depth = 0;
  /// The number of atoms in the printed tree, which bounds the cost of every traversal.
  std::size_t size = 0;
  /// For `FloorDiv` and `Mod`: the divisor is known to be positive.
  bool positiveDivisor = false;
  /// A symbolic inclusive upper bound, in terms of loop extents and divisors.
  std::optional<SymInt> upper;
  /// Of a remainder: the simplified `floorDiv(lhs, rhs)`.
  SymInt quotient;
};

inline const Node &nodeOf(const Atom &atom) { return static_cast<const Node &>(atom); }
inline bool isNamed(const Atom &atom) {
  return atom.kind == Atom::Kind::Symbol || atom.kind == Atom::Kind::Index;
}
inline const Atom *atomOfKind(const SymInt &value, Atom::Kind kind) {
  const Atom *atom = value.atom();
  return atom && atom->kind == kind ? atom : nullptr;
}

/// Fills in `node`'s depth, size and hash. A function whose range is one value folds to a constant.
SymInt makeAtom(Node node);
SymInt makeAtom(Atom::Kind kind, SymInt lhs, SymInt rhs, Range range);
SymInt valueOf(const Factor &factor);
SymInt valueOf(Term term);

int compareAtoms(const Atom &lhs, const Atom &rhs);
bool sameAtom(const Atom &lhs, const Atom &rhs);
/// The factors of all terms, each once.
std::vector<Factor> atomsOf(const SymInt &value);
/// Whether each term of `part` is a term of `whole`, with the same coefficient.
bool containsTerms(const SymInt &whole, const SymInt &part);

inline bool fits(Wide value) { return value >= Range::minusInfinity && value <= Range::infinity; }
/// Throws unless the value fits.
std::int64_t narrow(Wide value);
/// Python's `//`, for a divisor that is not zero.
Wide floorQuotient(Wide lhs, Wide rhs);

/// `lhs + scale * rhs`. Unlike `operator+` and `operator-`, it does not call `recombine`.
SymInt add(const SymInt &lhs, const SymInt &rhs, std::int64_t scale = 1);
inline SymInt subtract(const SymInt &lhs, const SymInt &rhs) { return add(lhs, rhs, -1); }

/// The dividend is `quotient * divisor + rest`.
struct Division {
  SymInt quotient, rest;
};

/// Long division by a polynomial that is not 0. Only exact multiples of its leading term are taken;
/// a constant divisor also reduces the offset.
Division divide(const SymInt &dividend, const SymInt &divisor);
std::optional<SymInt> divideExactly(const SymInt &dividend, const SymInt &divisor);
/// Division by one atom: its cofactor, and the terms that lack it.
Division factorOut(const SymInt &value, const Atom &atom);

/// The greatest monomial with a positive coefficient that divides both.
Term commonFactor(const Term &lhs, const Term &rhs);
/// The greatest such monomial that divides each term, and the offset, of a value that is not 0.
Term contentOf(const SymInt &value);

/// Folds matching quotients and remainders in a sum, as in `x % n + n * (x // n) = x`.
SymInt recombine(SymInt sum);

/// Runs an optional proof or rewrite, which is given up if its own arithmetic grows too large.
template <typename Body>
auto attempt(const Body &body) -> decltype(body()) {
  try {
    return body();
  } catch (const Error &) {
    return {};
  }
}

} // namespace sym
} // namespace atenc
