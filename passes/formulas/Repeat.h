#pragma once

#include "dialects/aten/Builders.h"

namespace atenc::aten {

using Carried = std::vector<Expr>;

/// A while loop, for a formula whose trip count is known only at run time:
/// `while (any(test(carried))) carried = step(carried);`
Carried repeatWhile(const Carried &initial, llvm::function_ref<Expr(const Carried &)> test,
                    llvm::function_ref<Carried(const Carried &)> step);

/// `for (turn = 0; turn < count; ++turn) carried = step(carried, turn);`
/// The host counts the turns, so it need not wait for a device between them.
Carried repeatFor(const SymInt &count, Carried initial,
                  llvm::function_ref<Carried(const Carried &, const SymInt &turn)> step);

} // namespace atenc::aten
