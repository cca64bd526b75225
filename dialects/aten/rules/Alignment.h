#pragma once

#include "dialects/aten/rules/Losses.h"

namespace atenc::aten {

/// The shape of the losses: one for each sequence. `counts` are how many lengths are given.
Shape sequencesShape(const Expr &logProbs, const Expr &targets, std::int64_t blank,
                     llvm::ArrayRef<SymInt> counts);
/// The most labels that a sequence can have. `lengths` is null if only a run will tell them.
SymInt longestTarget(const Expr &targets, const Shape *lengths);

} // namespace atenc::aten
