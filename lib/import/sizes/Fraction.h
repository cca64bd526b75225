#pragma once

#include "runtime/symbolic/SymInt.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace atenc::importer {

/// A Python float that is a quotient of sizes, so that `ceil(n / 3)` or `int(n * 1.5)` can be a
/// symbolic integer. `int(n * 0.7)` cannot, since the product's rounding decides its value.
struct Fraction {
  /// Empty for what may be negative, as that comes from data and may be of any magnitude.
  static std::optional<Fraction> of(const SymInt &integer);
  /// Empty unless it is a small multiple of a power of two.
  static std::optional<Fraction> of(double value);

  /// The result of an op such as `mul`, or of a conversion if `op` is empty, if it is a fraction.
  static std::optional<Fraction> apply(llvm::StringRef op, llvm::ArrayRef<Fraction> operands);

  /// The result of `floor`, `ceil`, `trunc` or `round`. Empty for any other op.
  std::optional<SymInt> toInteger(llvm::StringRef op) const;

  SymInt numerator;
  /// Positive.
  SymInt denominator = 1;
  /// Whether the float only approximates the quotient. No integer or half-integer
  /// lies between them.
  bool isRounded = false;
  /// The condition that every numerator so far fits in a float's mantissa. The rest
  /// is valid only then.
  SymInt fits = 1;
};

} // namespace atenc::importer
