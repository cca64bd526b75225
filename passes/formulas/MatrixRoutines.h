#pragma once

#include "dialects/aten/rules/Matrices.h"
#include "passes/formulas/Formula.h"

namespace atenc::aten {

/// `prim_linalg` on tensors that may be complex.
std::vector<Expr> callRoutine(const std::string &routine, std::vector<Expr> operands,
                              std::int64_t option = 0);

/// `operand`, whose last `kept` dimensions are its own, broadcast to a batch.
Expr inBatch(const Expr &operand, const Shape &batch, std::int64_t kept = 2);

/// A batch of matrices with ones on the diagonal, and the dtype of `like`.
Expr identityFor(const Matrices &like, const SymInt &rows, const SymInt &columns);

} // namespace atenc::aten
