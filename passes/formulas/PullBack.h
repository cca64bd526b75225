#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

/// The gradients of `inputs`, given that of what `forward` builds from them. It differentiates the
/// primitives of the forward formula, so that a backward op cannot disagree with that formula.
/// Where a primitive has a corner, the derivative is that of one side.
std::vector<Expr> pullBack(const Expr &gradient, const std::vector<Expr> &inputs,
                           llvm::function_ref<Expr(const std::vector<Expr> &)> forward);

} // namespace atenc::aten
