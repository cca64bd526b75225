#pragma once

#include "dialects/aten/Builders.h"

/// Reductions for formulas: `dims` are non-negative, an empty list reduces nothing, and reduced
/// dimensions stay, with size 1 (keepdim).
namespace atenc::aten {

/// The dimensions from `first` up to but not including `last`.
Dims dimsBetween(std::int64_t first, std::int64_t last);
/// The number of input elements that reduce into each output element.
SymInt countOver(const Expr &value, const Dims &dims);

Expr reduceOver(const Expr &value, const Dims &dims, const std::string &combiner);
inline Expr sumOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "add"); }
inline Expr maxOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "max"); }
inline Expr minOver(const Expr &value, const Dims &dims) { return reduceOver(value, dims, "min"); }
/// |value| ** 2, which is real.
Expr squaredMagnitude(const Expr &value);
Expr meanOver(const Expr &value, const Dims &dims);

/// The parts of a safe softmax: for a row that is all -infinity, `peak` and `total` are 0.
struct Exponentials {
  Expr peak;
  /// e ** (value - peak)
  Expr terms;
  Expr total;

  /// The factor that makes the terms sum to 1, or 0 if they are all 0.
  Expr normalizer() const { return where(eq(total, 0), 0, 1 / total); }
};
Exponentials exponentialsOver(const Expr &value, const Dims &dims);

} // namespace atenc::aten
