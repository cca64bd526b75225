#include "passes/formulas/MatrixRoutines.h"

namespace atenc::aten {

std::vector<Expr> callRoutine(const std::string &routine, std::vector<Expr> operands,
                              std::int64_t option) {
  bool takesPairs = isComplex(operands.front().dtype());
  for (Expr &operand : operands)
    if (isComplex(operand.dtype()))
      operand = viewAsReal(operand);
  std::vector<Expr> results = primLinalg(operands, routine, takesPairs, option);
  std::size_t realValues = routine == "svd" ? 1 : routine == "eigh" ? 0 : results.size();
  for (auto [position, result] : llvm::enumerate(results))
    if ((takesPairs || routine == "eig") && isFloat(result.dtype()) && position != realValues)
      result = viewAsComplex(result);
  return results;
}

Expr inBatch(const Expr &operand, const Shape &batch, std::int64_t kept) {
  Shape shape = batch;
  shape.insert(shape.end(), operand.shape().end() - kept, operand.shape().end());
  return broadcastTo(operand, shape);
}

Expr identityFor(const Matrices &like, const SymInt &rows, const SymInt &columns) {
  return conformTo(eq(iota(rows, 0, 2), iota(columns)), like.each({rows, columns}));
}

} // namespace atenc::aten
