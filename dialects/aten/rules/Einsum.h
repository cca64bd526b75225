#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// A label for each dimension of the operands and of the result. Those that the result lacks are
/// summed over.
struct Subscripts {
  std::vector<Dims> operands;
  Dims result;

  /// Each label once: those of the result in their order, then the summed ones.
  Dims labels() const;
};

Subscripts parseEquation(const std::string &equation, llvm::ArrayRef<Expr> operands);
Subscripts pairDimensions(const Expr &lhs, const Expr &rhs, const Dims &lhsDims,
                          const Dims &rhsDims);
/// Pairs none if an operand is 0-d.
Subscripts pairLastDimensions(const Expr &lhs, const Expr &rhs);
/// For the operands in the order `input1`, `weight`, `input2`.
Subscripts bilinearSubscripts(const Expr &input1, const Expr &input2, const Expr &weight);
/// Each operand has the dimensions of the product, but for those in its list of `lacking`.
Subscripts expandedSubscripts(llvm::ArrayRef<Expr> operands, const std::vector<Dims> &lacking,
                              const Dims &summed);

void inferContraction(Inference &result, llvm::ArrayRef<Expr> operands,
                      const Subscripts &subscripts);

/// The first dimension of size 3.
std::int64_t firstTriple(const Expr &self);
Shape kroneckerShape(const Expr &self, const Expr &other);
/// The product of a chain of matrices, whose first and last may be vectors.
void inferChain(Meta &result, const std::vector<Expr> &factors);

} // namespace atenc::aten
