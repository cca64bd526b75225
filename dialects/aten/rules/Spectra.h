#pragma once

#include "dialects/aten/rules/Matrices.h"

namespace atenc::aten {

/// Q and R, in the mode `reduced`, `complete` or `r`.
std::vector<Meta> orthogonalFactorsOf(const Matrices &a, const std::string &mode);
/// Whether `triangle`, which is eager's `UPLO`, names the upper one.
bool isUpper(const std::string &triangle);
/// The four results of `linalg_lstsq`.
std::vector<Meta> leastSquaresOf(const Expr &a, const Expr &b, const std::string &driver);

} // namespace atenc::aten
