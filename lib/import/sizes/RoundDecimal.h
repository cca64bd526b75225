#pragma once

#include "dialects/aten/Expr.h"

namespace atenc::importer {

/// Python's `round(x, digits)` of an f64 tensor, built in the current scope. Unlike `torch.round`,
/// it rounds the exact value of `x`: 0.15 gives 0.1, since that float lies just below the tie.
aten::Expr roundDecimal(const aten::Expr &x, std::int64_t digits);

} // namespace atenc::importer
