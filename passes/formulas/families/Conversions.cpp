// After functionalization a copy cannot be told from its source, and every formula's result is
// converted to the op's type anyway.

#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Conversions.formulas.inc"

namespace atenc::aten {

static Expr decomposeClone(Expr self) { return self; }
static Expr decomposeContiguous(Expr self, const std::string &) { return self; }

static Expr decomposeTo(Expr self, std::optional<DType>, const std::optional<std::string> &, bool,
                        const std::optional<std::string> &) {
  return self;
}

// These decompose into `to`, because --aten-functionalize decides whether a `to` aliases.
static Expr decomposeToOther(Expr self, Expr other, bool copy,
                             const std::optional<std::string> &memoryFormat) {
  return to(self, other.dtype(), other.device().str(), copy, memoryFormat);
}

static Expr decomposeTypeAs(Expr self, Expr other) { return toOther(self, other); }

} // namespace atenc::aten
