#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The wrapped dimensions that a `dim` parameter names: all if it is absent or an empty list.
Dims reducedDims(const Expr &self, const std::optional<Dims> &dim);
Dims reducedDims(const Expr &self, std::optional<std::int64_t> dim);

/// Like `reducedDims`, for `any` and `all`, where an empty list names no dimension.
Dims quantifiedDims(const Expr &self, const std::optional<Dims> &dim);
Dims quantifiedDims(const Expr &self, std::int64_t dim);

/// For a reduction that has no identity.
void expectElements(const Expr &self, const Dims &dims);

DType normDType(const Expr &self, const Scalar &order, const Dims &dims,
                std::optional<DType> dtype);

/// The dimension that a norm of matrices sums over, and the one along which it takes an extreme.
std::array<std::int64_t, 2> matrixNormDims(const Scalar &order, const Dims &dims);
DType matrixNormDType(const Expr &self, const Scalar &order, const Dims &dims,
                      std::optional<DType> dtype);

} // namespace atenc::aten
