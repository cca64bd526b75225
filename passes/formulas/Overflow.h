#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

/// `castTo` for a scalar operand that eager converts with an overflow check. The run fails if a 0-d
/// tensor or a computed number overflows `dtype`. Literals are left to the op's `expectFits` rule.
Expr checkedCast(const Expr &scalar, DType dtype);

} // namespace atenc::aten
