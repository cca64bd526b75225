#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Functions.formulas.inc"

namespace atenc::aten {

// A call has no formula.

} // namespace atenc::aten
