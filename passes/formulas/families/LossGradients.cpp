#include "dialects/aten/rules/Losses.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/PullBack.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/LossGradients.formulas.inc"

namespace atenc::aten {

using std::int64_t;

/// The gradient of each element's loss.
static Expr perElement(Expr grad, int64_t reduction) {
  return reduction == MeanReduction ? widen(grad) / max(numel(inferred().shape), 1) : widen(grad);
}

static Expr decomposeMseLossBackward(Expr grad, Expr self, Expr target, int64_t reduction) {
  return 2 * (self - target) * perElement(grad, reduction);
}

static Expr decomposeSmoothL1LossBackward(Expr grad, Expr self, Expr target, int64_t reduction,
                                          double beta) {
  Expr error = self - target;
  return where(error <= -beta, -1, where(error >= beta, 1, error / beta)) *
         perElement(grad, reduction);
}

static Expr decomposeHuberLossBackward(Expr grad, Expr self, Expr target, int64_t reduction,
                                       double delta) {
  return clamp(self - target, -delta, delta) * perElement(grad, reduction);
}

static Expr decomposeSoftMarginLossBackward(Expr grad, Expr self, Expr target, int64_t reduction) {
  Expr odds = exp(-target * self);
  return -target * odds / (odds + 1) * perElement(grad, reduction);
}

static Expr decomposeBinaryCrossEntropyBackward(Expr grad, Expr self, Expr target,
                                                int64_t reduction, Expr weight) {
  Expr slope = (self - target) / maximum(self * (1 - self), 1e-12) * perElement(grad, reduction);
  return weight ? slope * weight : slope;
}

/// The other classes get 0, even from a gradient that is not finite.
static Expr decomposeNllLossBackward(Expr grad, Expr self, Expr target, int64_t reduction,
                                     Expr weight, const SymInt &ignoreIndex, Expr totalWeight) {
  int64_t dim = classDim(self);
  Shape perLabel = withSize(self.shape(), dim, 1);
  Expr labels = castTo(reshapeTo(target, perLabel), DType::I64),
       classes = iota(self.size(dim), dim, self.rank());
  grad = reduction == NoReduction ? reshapeTo(widen(grad), perLabel) : widen(grad);
  if (reduction == MeanReduction)
    grad = grad / totalWeight;
  if (weight)
    grad = grad * reshapeTo(weight, classes.shape());
  return where(eq(classes, labels) & ne(labels, ignoreIndex), -grad, 0);
}

/// Eager takes a vector as the gradient of one row's loss, and PyTorch traces it as one.
static Expr asGradientOf(Expr grad, bool isOneRow) { return isOneRow ? reshapeTo(grad, {}) : grad; }

static Expr decomposeMultiMarginLossBackward(Expr grad, Expr self, Expr target, int64_t reduction,
                                             const Scalar &p, const Scalar &margin, Expr weight) {
  return pullBack(asGradientOf(grad, target.rank() == 0), {self},
                  [&](const std::vector<Expr> &inputs) {
                    return multiMarginLoss(inputs[0], target, p, margin, weight, reduction);
                  })[0];
}

static Expr decomposeMultilabelMarginLossBackward(Expr grad, Expr self, Expr target,
                                                  int64_t reduction, Expr) {
  return pullBack(asGradientOf(grad, self.rank() < 2), {self},
                  [&](const std::vector<Expr> &inputs) {
                    return multilabelMarginLoss(inputs[0], target, reduction);
                  })[0];
}

/// The gradient of each point, from its `gaps` to the others along dimension -2.
static Expr throughDistances(Expr grad, Expr gaps, double p, Expr distances) {
  if (p == 0)
    return 0;
  distances = unsqueeze(widen(distances), -1);
  Expr slack = distances - abs(gaps);
  Expr shares = p == infinity ? where(isNan(slack), slack, eq(slack, 0))
                              : where(eq(gaps, 0), 0, pow(abs(gaps) / distances, p - 1));
  return sum(unsqueeze(widen(grad), -1) * where(isNan(gaps), gaps, sign(gaps)) * shares, Dims{-2});
}

static Expr decomposeCdistBackward(Expr grad, Expr x1, Expr x2, double p, Expr distances) {
  return throughDistances(grad, unsqueeze(widen(x1), -2) - unsqueeze(widen(x2), -3), p, distances);
}

static Expr decomposePdistBackward(Expr grad, Expr self, double p, Expr distances) {
  SymInt rows = self.size(0);
  Expr one = iota(rows, 0, 2), other = iota(rows, 1, 2), isPair = ne(one, other);
  Expr first = minimum(one, other), second = maximum(one, other);
  Expr pair = div(first * (2 * rows - 1 - first), 2, "floor") + second - first - 1;
  auto square = [&](Expr pairs) {
    return primGather(pairs, {pair}, isPair, castTo(0, pairs.dtype()));
  };
  Expr gaps = where(unsqueeze(isPair, -1), unsqueeze(self, 1) - self, 0);
  return throughDistances(square(grad), gaps, p, square(distances));
}

} // namespace atenc::aten
