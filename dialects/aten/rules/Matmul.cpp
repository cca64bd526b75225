#include "dialects/aten/rules/Matmul.h"

using namespace mlir;

namespace atenc::aten {

static DType productDType(const Expr &lhs, const Expr &rhs) {
  expectDType(lhs, DTypes::NotBool);
  return expectSameDType({lhs, rhs});
}

static Shape batchOf(const Expr &operand) {
  return {operand.shape().begin(), operand.shape().end() - std::min<int64_t>(operand.rank(), 2)};
}

void inferProduct(Inference &result, const Expr &lhs, const Expr &rhs) {
  expectRank(lhs, 1, Range::infinity);
  expectRank(rhs, 1, Range::infinity);
  require(eq(lhs.size(-1), rhs.size(rhs.rank() > 1 ? -2 : -1)), "cannot multiply shapes ",
          lhs.shape(), " and ", rhs.shape());
  result.dtype = productDType(lhs, rhs);
  result.shape = broadcastShapes(batchOf(lhs), batchOf(rhs));
  if (lhs.rank() > 1)
    result.shape.push_back(lhs.size(-2));
  if (rhs.rank() > 1)
    result.shape.push_back(rhs.size(-1));
}

void inferProduct(Inference &result, const Expr &lhs, int64_t lhsRank, const Expr &rhs,
                  int64_t rhsRank) {
  expectRank(lhs, lhsRank);
  expectRank(rhs, rhsRank);
  require(sameShape(batchOf(lhs), batchOf(rhs)), "expects batches of one size, but has shapes ",
          lhs.shape(), " and ", rhs.shape());
  inferProduct(result, lhs, rhs);
}

void inferLinear(Inference &result, const Expr &input, const Expr &weight) {
  expectRank(input, 1, Range::infinity);
  expectRank(weight, 1, 2);
  require(eq(input.size(-1), weight.size(-1)), "expects ", input, " to have ", weight.size(-1),
          " features like ", weight, ", but it has shape ", input.shape());
  result.dtype = productDType(input, weight);
  result.shape.pop_back();
  if (weight.rank() == 2)
    result.shape.push_back(weight.size(0));
}

void expectAddend(const Expr &addend, const Meta &product) {
  if (addend && addend.dtype() != product.dtype)
    refuse("expects ", addend, " to have dtype ", product.dtype, " like the product, but it has ",
           addend.dtype());
  expectBroadcastsTo(addend, product.shape);
}

} // namespace atenc::aten
