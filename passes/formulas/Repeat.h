#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

using Carried = std::vector<Expr>;

/// A loop, for a formula whose number of steps only a run will tell. It replaces the tensors with
/// what `step` makes of them, for as long as some element of `test` is true.
Carried repeatWhile(const Carried &initial, llvm::function_ref<Expr(const Carried &)> test,
                    llvm::function_ref<Carried(const Carried &)> step);

} // namespace atenc::aten
