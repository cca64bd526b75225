#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Primitives.formulas.inc"

namespace atenc::aten {

/// Every formula's result is converted and broadcast to the op's type, which is all a copy does.
static Expr decomposeCopy(Expr self, Expr src) { return src; }

} // namespace atenc::aten
