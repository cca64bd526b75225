#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The shape and dtype of `lhs @ rhs`.
void inferProduct(Inference &result, const Expr &lhs, const Expr &rhs);
/// The shape and dtype of `lhs @ rhs`, for operands that must have these ranks and equal batches.
void inferProduct(Inference &result, const Expr &lhs, std::int64_t lhsRank, const Expr &rhs,
                  std::int64_t rhsRank);
void inferLinear(Inference &result, const Expr &input, const Expr &weight);

/// What is added to a matmul's result must have its dtype, and broadcast to its shape.
void expectAddend(const Expr &addend, const Meta &product);

} // namespace atenc::aten
