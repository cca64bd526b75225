#include "dialects/aten/rules/Losses.h"

using namespace mlir;

namespace atenc::aten {

Shape lossShape(const Shape &elements, int64_t reduction) {
  require(reduction >= NoReduction && reduction <= SumReduction, "has no reduction ", reduction);
  return reduction == NoReduction ? elements : Shape();
}

/// Checks the scores and the classes' weights, and gives the shape without the classes.
static Shape samplesOf(const Expr &self, const Expr &weight) {
  expectDType(self, DTypes::Float);
  expectRank(self, 1, Range::infinity);
  Shape classes{self.size(classDim(self))};
  if (weight)
    require(sameShape(weight.shape(), classes), "expects ", weight, " to have shape ", classes,
            ", but it has ", weight.shape());
  return reducedShape(self.shape(), {classDim(self)}, /*keepdim=*/false);
}

Shape labelledShape(const Expr &self, const Expr &target, const Expr &weight) {
  Shape samples = samplesOf(self, weight);
  expectSameDType({self, weight});
  if (target.dtype() != DType::I64 && target.dtype() != DType::U8)
    refuse("expects ", target, " to have dtype i64 or u8, but it has ", target.dtype());
  if (!samples.empty() || target.shape() != Shape{1})
    require(sameShape(target.shape(), samples), "expects ", target, " to have shape ", samples,
            ", but it has ", target.shape());
  return samples;
}

bool holdsProbabilities(const Expr &target) { return isFloat(target.dtype()); }

void inferCrossEntropy(Inference &result, const Expr &self, const Expr &target, const Expr &weight,
                       const SymInt &ignoreIndex, double labelSmoothing) {
  require(labelSmoothing <= 1, "expects 'label_smoothing' to be at most 1, but it is ",
          labelSmoothing);
  if (!holdsProbabilities(target)) {
    result.shape = labelledShape(self, target, weight);
    return;
  }
  require(sameShape(target.shape(), self.shape()), "expects the probabilities ", target,
          " to have shape ", self.shape(), ", but they have ", target.shape());
  require(lt(ignoreIndex, 0), "cannot ignore an index when ", target, " holds probabilities");
  result.shape = samplesOf(self, weight);
  result.dtype = resultDType({self, target, weight});
}

Shape distancesShape(const Expr &x1, const Expr &x2) {
  expectRank(x1, 2, Range::infinity);
  expectRank(x2, 2, Range::infinity);
  require(eq(x1.size(-1), x2.size(-1)), "expects rows of one length, but has shapes ", x1.shape(),
          " and ", x2.shape());
  return broadcastShapes(withSize(x1.shape(), -1, 1),
                         withSize(withSize(x2.shape(), -2, 1), -1, x2.size(-2)));
}

SymInt multipliesForDistances(const Expr &x1, const Expr &x2, double order, int64_t mode) {
  constexpr int64_t byRows = 0, always = 1, fewRows = 25;
  return both(order == 2,
              mode == byRows ? gt(max(x1.size(-2), x2.size(-2)), fewRows) : mode == always);
}

void expectFullWidth(const Expr &operand, const SymInt &unless) {
  require(either(opmathDType(operand.dtype()) == operand.dtype(), unless), "expects ", operand,
          " to have dtype f32 or f64, but it has ", operand.dtype());
}

} // namespace atenc::aten
