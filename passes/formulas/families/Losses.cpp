#include "dialects/aten/rules/Losses.h"
#include "passes/formulas/LossReduction.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Losses.formulas.inc"

#include <numbers>

namespace atenc::aten {

static Expr weighted(Expr losses, Expr weight) { return weight ? losses * widen(weight) : losses; }

static Expr decomposeMseLoss(Expr self, Expr target, std::int64_t reduction) {
  return reduceLosses(square(self - target), reduction);
}

static Expr decomposeL1Loss(Expr self, Expr target, std::int64_t reduction) {
  return reduceLosses(abs(self - target), reduction);
}

static Expr decomposeSmoothL1Loss(Expr self, Expr target, std::int64_t reduction, double beta) {
  Expr error = abs(self - target);
  return reduceLosses(where(error < beta, 0.5 * error * error / beta, error - 0.5 * beta),
                      reduction);
}

static Expr decomposeHuberLoss(Expr self, Expr target, std::int64_t reduction, double delta) {
  Expr error = abs(self - target);
  return reduceLosses(where(error < delta, 0.5 * error * error, delta * (error - 0.5 * delta)),
                      reduction);
}

static Expr decomposeSoftMarginLoss(Expr self, Expr target, std::int64_t reduction) {
  return reduceLosses(log1p(exp(-self * target)), reduction);
}

static Expr decomposeKlDiv(Expr self, Expr target, std::int64_t reduction, bool logTarget) {
  return reduceLosses(
      logTarget ? exp(target) * (target - self) : xlogy(target, target) - target * self, reduction);
}

static Expr checkedProbability(Expr operand) {
  return primCheck(widen(operand), (operand >= 0) & (operand <= 1),
                   concat("expects all elements of ", operand, " to be between 0 and 1"));
}

static Expr decomposeBinaryCrossEntropy(Expr self, Expr target, Expr weight,
                                        std::int64_t reduction) {
  self = checkedProbability(self);
  target = checkedProbability(target);
  constexpr int lowestLogarithm = -100;
  Expr losses = (target - 1) * maximum(log1p(-self), lowestLogarithm) -
                target * maximum(log(self), lowestLogarithm);
  return reduceLosses(weighted(losses, weight), reduction);
}

static Expr decomposeBinaryCrossEntropyWithLogits(Expr self, Expr target, Expr weight,
                                                  Expr posWeight, std::int64_t reduction) {
  self = widen(self);
  target = widen(target);
  Expr emphasis = posWeight ? (widen(posWeight) - 1) * target + 1 : Expr();
  Expr losses = (1 - target) * self - weighted(logSigmoid(self), emphasis);
  return reduceLosses(weighted(losses, weight), reduction);
}

namespace {

/// `isCounted` and `losses` have the shape of the scores, with size 1 in the class dimension.
struct LabelledLosses {
  Expr isCounted, losses;
  /// A scalar.
  Expr totalWeight;
};

} // namespace

static LabelledLosses lossesAtLabels(Expr self, Expr target, Expr weight,
                                     const SymInt &ignoreIndex) {
  std::int64_t dim = classDim(self);
  std::vector<Expr> indices = indicesOf(self.shape());
  Expr labels = indices[dim] =
      castTo(reshapeTo(target, withSize(self.shape(), dim, 1)), DType::I64);
  Expr isCounted = ne(labels, ignoreIndex);
  Expr zero = castTo(0, self.dtype());
  Expr scores = widen(primGather(self, indices, isCounted, zero,
                                 "target {value} is out of range for {bound} classes"));
  Expr weights = weight ? primGather(widen(weight), {labels}, isCounted, widen(zero))
                        : castTo(isCounted, scores.dtype());
  return {isCounted, where(isCounted, -scores * weights, 0), sum(weights)};
}

static std::array<Expr, 2> decomposeNllLossForward(Expr self, Expr target, Expr weight,
                                                   std::int64_t reduction,
                                                   const SymInt &ignoreIndex) {
  auto [isCounted, losses, totalWeight] = lossesAtLabels(self, target, weight, ignoreIndex);
  return {reduceLosses(losses, reduction, totalWeight),
          reduction == NoReduction && self.rank() > 1 ? 0 : totalWeight};
}

static Expr decomposeNllLoss(Expr self, Expr target, Expr weight, std::int64_t reduction,
                             const SymInt &ignoreIndex) {
  return nllLossForward(self, target, weight, reduction, ignoreIndex)[0];
}

static Expr decomposeCrossEntropy(Expr self, Expr target, Expr weight, std::int64_t reduction,
                                  const SymInt &ignoreIndex, double labelSmoothing) {
  std::int64_t dim = classDim(self);
  Expr scores = widen(logSoftmax(self, dim));
  Expr perClass =
      weight ? view(weight, withSize(Shape(self.rank(), 1), dim, self.size(dim))) : weight;
  Expr surprises = weighted(-scores, perClass);
  auto smoothed = [&](Expr losses, Expr uniform) {
    return labelSmoothing > 0 ? losses * (1 - labelSmoothing) + uniform * labelSmoothing : losses;
  };
  if (holdsProbabilities(target)) {
    Expr probabilities = smoothed(widen(target), 1 / castTo(self.size(dim), scores.dtype()));
    return reduceLosses(sumOver(surprises * probabilities, {dim}), reduction);
  }
  auto [isCounted, losses, totalWeight] = lossesAtLabels(scores, target, weight, ignoreIndex);
  return reduceLosses(smoothed(losses, where(isCounted, meanOver(surprises, {dim}), 0)), reduction,
                      totalWeight);
}

/// Takes the matmul, which cancels badly for close points, only where eager is known to.
static Expr decomposeCdist(Expr x1, Expr x2, double p, std::optional<std::int64_t> computeMode) {
  constexpr std::int64_t ifLarge = 0, always = 1, mostSmallRows = 25;
  bool isLarge = gt(max(x1.size(-2), x2.size(-2)), mostSmallRows).isTrue();
  if (p == 2 && (computeMode == always || (computeMode.value_or(ifLarge) == ifLarge && isLarge))) {
    auto squaredLengths = [](Expr x) { return sumOver(widen(x) * widen(x), {x.rank() - 1}); };
    Expr squares = squaredLengths(x1) + transpose(squaredLengths(x2), -1, -2);
    return sqrt(clampMin(squares - 2 * primMatmul(x1, transpose(x2, -1, -2)), 0));
  }
  return norm(widen(unsqueeze(x1, -2)) - widen(unsqueeze(x2, -3)), p, Dims{-1});
}

static Expr decomposeEuclideanDist(Expr x1, Expr x2) { return cdist(widen(x1), widen(x2)); }

static Expr decomposePdist(Expr self, double p) {
  SymInt rows = self.size(0);
  Expr row = iota(rows, 0, 2);
  Expr later = iota(rows, 1, 2);
  Expr pairsBefore = div(row * (2 * rows - 1 - row), 2, "floor");
  return primScatter(conformTo(0, inferred()), {pairsBefore + later - row - 1},
                     cdist(self, self, p), later > row);
}

static Expr decomposeDist(Expr self, Expr other, const Scalar &p) { return norm(self - other, p); }

static Expr decomposePairwiseDistance(Expr x1, Expr x2, double p, double eps, bool keepdim) {
  return norm(x1 - x2 + eps, p, Dims{-1}, keepdim);
}

static Expr decomposeCosineSimilarity(Expr x1, Expr x2, std::int64_t dim, double eps) {
  Shape shape = broadcastShapes({x1, x2});
  auto direction = [&](Expr vectors) {
    vectors = broadcastTo(vectors, shape);
    return vectors / maximum(norm(vectors, 2, Dims{dim}, /*keepdim=*/true), eps);
  };
  return sum(direction(x1) * direction(x2), Dims{dim});
}

static Expr decomposePoissonNllLoss(Expr input, Expr target, bool logInput, bool full, double eps,
                                    std::int64_t reduction) {
  Expr losses = logInput ? exp(input) - target * input : input - target * log(input + eps);
  if (full)
    losses =
        losses + where(target <= 1, 0,
                       target * log(target) - target + 0.5 * log(2 * std::numbers::pi * target));
  return reduceLosses(losses, reduction);
}

} // namespace atenc::aten
