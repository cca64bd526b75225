#pragma once

#include "dialects/aten/Builders.h"

/// Reductions as formulas use them: `dims` are wrapped, none means none, and each keeps size 1.
namespace atenc::aten {

/// The dimensions from `first` up to but not including `last`.
Dims dimsBetween(std::int64_t first, std::int64_t last);
/// The number of elements that reduce to one.
SymInt countOver(const Expr &value, const Dims &dims);

Expr reduceOver(const Expr &value, const Dims &dims, const std::string &combiner);
inline Expr sumOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "add"); }
inline Expr maxOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "max"); }
inline Expr minOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "min"); }
Expr meanOver(const Expr &value, const Dims &dims);

/// The parts of a softmax in which a row of -infinity has a `peak` and a `total` of 0.
struct Exponentials {
  Expr peak;
  /// e ** (value - peak)
  Expr terms;
  Expr total;

  /// What scales the terms to sum to 1, or 0 if they are all 0.
  Expr normalizer() const { return where(eq(total, 0), 0, 1 / total); }
};
Exponentials exponentialsOver(const Expr &value, const Dims &dims);

} // namespace atenc::aten
