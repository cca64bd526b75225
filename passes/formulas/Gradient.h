#pragma once

#include "passes/formulas/Formula.h"
#include "passes/formulas/PullBack.h"

namespace atenc::aten {

/// The gradient of the linear op `forward`, which does not depend on the values of its operand.
/// That has the type of the result being decomposed.
inline Expr transposed(Expr gradient, llvm::function_ref<Expr(Expr)> forward) {
  return pullBack(gradient, {conformTo(0, inferred())},
                  [&](const std::vector<Expr> &inputs) { return forward(inputs[0]); })[0];
}

} // namespace atenc::aten
