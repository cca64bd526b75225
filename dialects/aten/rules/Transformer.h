#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// Expects batches of sequences of one shape, whose `features` divide among the `heads`.
void expectHeads(llvm::ArrayRef<Expr> sequences, std::int64_t features, std::int64_t heads);

Shape groupedProductShape(const Expr &rows, const Expr &matrices, const Expr &offsets);

} // namespace atenc::aten
