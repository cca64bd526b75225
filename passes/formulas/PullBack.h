#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

/// The vector-Jacobian product: the gradients of `inputs`, given the gradient of `forward(inputs)`.
/// It differentiates the primitives of the forward formula, so that a backward op cannot disagree
/// with that formula. At a kink, it takes a one-sided derivative.
std::vector<Expr> pullBack(const Expr &gradient, const std::vector<Expr> &inputs,
                           llvm::function_ref<Expr(const std::vector<Expr> &)> forward);

} // namespace atenc::aten
