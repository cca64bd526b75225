#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// Refuses an empty range from `low` up to `high`, and one that `dtype` cannot hold.
void expectIntegerRange(const SymInt &low, const SymInt &high, DType dtype);

void inferNormal(Meta &result, const Expr &mean, const Expr &deviation,
                 const std::optional<Shape> &size);

/// For `multinomial`.
void expectSamples(const Expr &weights, const SymInt &count, bool replacement);

} // namespace atenc::aten
