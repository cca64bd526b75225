#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

/// `castTo` for a scalar operand that eager converts with a check. A run ends if a 0-d tensor or a
/// computed number overflows `dtype`. A literal is left to the op's `expectFits` rule.
Expr checkedCast(const Expr &scalar, DType dtype);

} // namespace atenc::aten
