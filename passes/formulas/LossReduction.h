#pragma once

#include "dialects/aten/rules/Losses.h"
#include "passes/formulas/Formula.h"

namespace atenc::aten {

/// A mean divides by `totalWeight`, or without it by the number of losses.
inline Expr reduceLosses(Expr losses, std::int64_t reduction, Expr totalWeight = {}) {
  if (reduction == NoReduction)
    return asResult(losses);
  if (reduction == SumReduction)
    return sum(losses);
  return totalWeight ? sum(losses) / totalWeight : mean(losses);
}

} // namespace atenc::aten
