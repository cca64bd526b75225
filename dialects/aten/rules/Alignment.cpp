#include "dialects/aten/rules/Alignment.h"

namespace atenc::aten {

Shape sequencesShape(const Expr &logProbs, const Expr &targets, std::int64_t blank,
                     llvm::ArrayRef<SymInt> counts) {
  expectDType(logProbs, DTypes::Float);
  expectDType(targets, DTypes::Integer);
  expectRank(logProbs, 2, 3);
  expectRank(targets, 1, 2);
  require(both(blank >= 0, lt(blank, logProbs.size(-1))), "expects 'blank' to name one of ",
          logProbs.size(-1), " classes, but it is ", blank);
  Shape shape(logProbs.shape().begin() + 1, logProbs.shape().end() - 1);
  for (const SymInt &count : counts)
    require(eq(count, numel(shape)), "expects a length for each of ", numel(shape),
            " sequences, but has ", count);
  if (targets.rank() == 2)
    require(eq(targets.size(0), numel(shape)), "expects a row of ", targets, " for each of ",
            numel(shape), " sequences");
  return shape;
}

SymInt longestTarget(const Expr &targets, const Shape *lengths) {
  if (!lengths)
    return targets.size(-1);
  SymInt longest = 0;
  for (const SymInt &length : *lengths)
    longest = max(longest, length);
  return longest;
}

} // namespace atenc::aten
