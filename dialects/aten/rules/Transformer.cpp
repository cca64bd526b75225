#include "dialects/aten/rules/Transformer.h"

namespace atenc::aten {

void expectHeads(llvm::ArrayRef<Expr> sequences, std::int64_t features, std::int64_t heads) {
  expectDType(sequences.front(), DTypes::Float);
  expectSameDType(sequences);
  require(heads > 0 && features % heads == 0, "cannot divide ", features, " features among ", heads,
          " heads");
  Shape shape = withSize(sequences.front().shape(), -1, features);
  for (const Expr &sequence : sequences) {
    expectRank(sequence, 3);
    require(sameShape(sequence.shape(), shape), "expects ", sequence, " to have shape ", shape,
            ", but it has ", sequence.shape());
  }
}

Shape groupedProductShape(const Expr &rows, const Expr &matrices, const Expr &offsets) {
  expectDType(rows, DTypes::Float);
  expectSameDType({rows, matrices});
  expectRank(matrices, 2, 3);
  if (matrices.rank() == 2)
    unsupported("groups that share one matrix");
  expectRank(rows, offsets ? 2 : 3);
  expectDType(offsets, DTypes::Index);
  if (offsets)
    expectRank(offsets, 1);
  SymInt groups = (offsets ? offsets : rows).size(0);
  require(eq(groups, matrices.size(0)), "expects a matrix for each of ", groups,
          " groups, but has ", matrices.size(0));
  require(eq(rows.size(-1), matrices.size(1)), "cannot multiply shapes ", rows.shape(), " and ",
          matrices.shape());
  return withSize(rows.shape(), -1, matrices.size(2));
}

} // namespace atenc::aten
