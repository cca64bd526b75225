#pragma once

#include "dialects/aten/rules/Matrices.h"

namespace atenc::aten {

/// P, L and U.
std::vector<Meta> triangularFactorsOf(const Matrices &a, bool hasTriangles, bool hasPermutation);
/// The shape of the inverse of `self`, taken as a matrix whose rows are its first `count`
/// dimensions.
Shape tensorInverseShape(const Expr &self, std::int64_t count);
/// The order of the dimensions of `self` that has `moved` last.
Dims withDimsLast(const Expr &self, const std::optional<Dims> &moved);
Shape tensorSolutionShape(const Expr &self, const Expr &other, const std::optional<Dims> &moved);

} // namespace atenc::aten
