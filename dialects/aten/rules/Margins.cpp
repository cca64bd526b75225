#include "dialects/aten/rules/Margins.h"

namespace atenc::aten {

Shape scoredRowsShape(const Expr &scores, const Expr &labels) {
  expectDType(scores, DTypes::Float);
  expectRank(scores, 0, 2);
  require(gt(scores.size(-1), 0), "expects at least one class, but has shape ", scores.shape());
  require(labels.dtype() == DType::I64, "expects ", labels, " to have dtype i64, but it has ",
          labels.dtype());
  return scores.rank() == 2 ? Shape{scores.size(0)} : Shape{};
}

} // namespace atenc::aten
