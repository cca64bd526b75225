#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace atenc {

/// An inclusive interval. The limits of int64 stand for the infinities.
struct Range {
  static constexpr std::int64_t minusInfinity = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t infinity = std::numeric_limits<std::int64_t>::max();

  std::int64_t min = minusInfinity;
  std::int64_t max = infinity;

  friend bool operator==(const Range &, const Range &) = default;
};

struct Atom;
struct Term;

/// An integer that may depend on symbols: a size, a stride, an index or a condition (0 or 1).
///
/// It is a polynomial over atoms in a canonical form, simplified as it is built by what the
/// symbols' ranges prove. So `==` is a proof of equality, and a condition that always holds is
/// the constant 1. MLIR's AffineExpr has neither products of symbols in canonical form nor min and
/// max, and the runtime cannot link it. Values are immutable and cheap to copy; a constant
/// allocates nothing. Arithmetic that overflows or divides by zero throws `Error`.
class SymInt {
public:
  SymInt(std::int64_t value = 0) : constant_(value) {}
  /// Deleted, or `size * 0.5` would silently be 0.
  SymInt(std::floating_point auto value) = delete;

  /// A size or another run-time integer.
  static SymInt symbol(std::string name, Range range = {});
  /// A loop index: 0 <= index < extent, so any proof about it may assume that extent >= 1.
  static SymInt index(std::string name, SymInt extent);

  std::optional<std::int64_t> constant() const {
    return terms_ ? std::nullopt : std::optional(constant_);
  }
  bool isConstant() const { return !terms_; }
  /// For a condition: whether it is known to hold, or known not to.
  bool isTrue() const { return !terms_ && constant_ != 0; }
  bool isFalse() const { return !terms_ && constant_ == 0; }

  /// The value is `offset()` plus the sum of `terms()`, none of which is constant.
  std::int64_t offset() const { return constant_; }
  std::span<const Term> terms() const;
  /// The atom, if the value is exactly one.
  const Atom *atom() const;

  /// Bounds that hold for all values of the symbols; not always the tightest.
  Range range() const;

  /// The symbols and loop indices that appear, each once, ordered by name. Those in the extent of
  /// an index do not count.
  std::vector<SymInt> symbols() const;
  bool dependsOn(std::string_view name) const;
  /// The `stride` such that the value is `stride * name + rest`, where neither depends on `name`.
  /// It is 0 if the symbol is absent, and empty if the value is not linear in it.
  std::optional<SymInt> strideOf(std::string_view name) const;

  /// Replaces each symbol for which `replacement` gives a value, all at once, and simplifies
  /// again. An index that is kept has the symbols in its extent replaced.
  SymInt substitute(const std::function<std::optional<SymInt>(const Atom &)> &replacement) const;
  SymInt substitute(std::string_view name, const SymInt &replacement) const;
  std::int64_t evaluate(const std::function<std::int64_t(const Atom &)> &valueOf) const;

  /// Prints such as `2 * s0 + floordiv(s1 + 3, 4)`: integers, symbols, `+`, `-`, `*`, and calls of
  /// the functions that `applyFunction` knows.
  void print(const std::function<void(std::string_view)> &text,
             const std::function<void(const Atom &)> &symbol) const;
  std::string str() const;
  std::size_t hash() const;

  friend bool operator==(const SymInt &lhs, const SymInt &rhs);
  /// An arbitrary order that is the same in every process; negative, zero or positive.
  friend int compare(const SymInt &lhs, const SymInt &rhs);

private:
  friend class PolynomialBuilder;

  std::int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

/// A factor that polynomial arithmetic treats as opaque: a symbol, a loop index or a function call.
struct Atom {
  enum class Kind { Symbol, Index, FloorDiv, Mod, Min, Max, Equal, LessEqual };

  Kind kind = Kind::Symbol;
  /// Of a symbol or an index.
  std::string name;
  /// The two arguments of a function. For an index, `lhs` is its extent.
  SymInt lhs, rhs;
  Range range;
};

/// `coefficient` times the product of `factors`, in which a power is a repeated factor.
struct Term {
  std::int64_t coefficient = 1;
  std::vector<std::shared_ptr<const Atom>> factors;
};

SymInt operator+(const SymInt &lhs, const SymInt &rhs);
SymInt operator-(const SymInt &lhs, const SymInt &rhs);
SymInt operator*(const SymInt &lhs, const SymInt &rhs);
SymInt operator-(const SymInt &value);
inline SymInt &operator+=(SymInt &lhs, const SymInt &rhs) { return lhs = lhs + rhs; }
inline SymInt &operator*=(SymInt &lhs, const SymInt &rhs) { return lhs = lhs * rhs; }

/// Python's `//` and `%`. Simplification assumes that the divisor is not zero.
SymInt floorDiv(const SymInt &lhs, const SymInt &rhs);
SymInt mod(const SymInt &lhs, const SymInt &rhs);
/// For a positive `rhs`.
SymInt ceilDiv(const SymInt &lhs, const SymInt &rhs);
SymInt min(const SymInt &lhs, const SymInt &rhs);
SymInt max(const SymInt &lhs, const SymInt &rhs);

SymInt eq(const SymInt &lhs, const SymInt &rhs);
SymInt ne(const SymInt &lhs, const SymInt &rhs);
SymInt lt(const SymInt &lhs, const SymInt &rhs);
SymInt le(const SymInt &lhs, const SymInt &rhs);
SymInt gt(const SymInt &lhs, const SymInt &rhs);
SymInt ge(const SymInt &lhs, const SymInt &rhs);
/// Logic on conditions, which must be 0 or 1. Nothing short-circuits: `evaluate` throws if any
/// operand divides by zero. `both` and `either` print as `min` and `max`.
SymInt both(const SymInt &lhs, const SymInt &rhs);
SymInt either(const SymInt &lhs, const SymInt &rhs);
SymInt negate(const SymInt &condition);
SymInt choose(const SymInt &condition, const SymInt &ifTrue, const SymInt &ifFalse);

/// The function that `print` calls `name`: floordiv, mod, min, max, eq or le. Empty for others.
std::optional<SymInt> applyFunction(std::string_view name, const SymInt &lhs, const SymInt &rhs);

std::ostream &operator<<(std::ostream &stream, const SymInt &value);

} // namespace atenc

template <>
struct std::hash<atenc::SymInt> {
  std::size_t operator()(const atenc::SymInt &value) const { return value.hash(); }
};
