#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Primitives.formulas.inc"

namespace atenc::aten {

/// The conversion and the broadcast are those that every formula's result gets.
static Expr decomposeCopy(Expr self, Expr src) { return src; }

} // namespace atenc::aten
