#pragma once

#include "dialects/aten/rules/Losses.h"

namespace atenc::aten {

/// Checks a vector or a matrix of scores by class, and gives the shape of its losses: one a row.
Shape scoredRowsShape(const Expr &scores, const Expr &labels);

} // namespace atenc::aten
