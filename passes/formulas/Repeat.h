#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

using Carried = std::vector<Expr>;

/// A while loop, for a formula whose trip count is known only at run time:
/// `while (any(test(carried))) carried = step(carried);`
Carried repeatWhile(const Carried &initial, llvm::function_ref<Expr(const Carried &)> test,
                    llvm::function_ref<Carried(const Carried &)> step);

} // namespace atenc::aten
