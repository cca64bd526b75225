#include "passes/formulas/LossReduction.h"

#include "dialects/aten/ops/Margins.formulas.inc"

namespace atenc::aten {

using std::int64_t;

static Expr asTerm(Expr value) { return widen(castTo(value, inferred().dtype)); }

static Expr decomposeHingeEmbeddingLoss(Expr self, Expr target, double margin, int64_t reduction) {
  self = asTerm(self);
  return reduceLosses(where(ne(target, 1), maximum(margin - self, 0), 0) +
                          where(ne(target, -1), self, 0),
                      reduction);
}

static Expr decomposeMarginRankingLoss(Expr input1, Expr input2, Expr target, double margin,
                                       int64_t reduction) {
  return reduceLosses(maximum(margin - target * (asTerm(input1) - asTerm(input2)), 0), reduction);
}

static Expr decomposeCosineEmbeddingLoss(Expr input1, Expr input2, Expr target, double margin,
                                         int64_t reduction) {
  auto inner = [](Expr lhs, Expr rhs) { return sum(asTerm(lhs) * asTerm(rhs), Dims{-1}); };
  Expr cosine = inner(input1, input2) /
                sqrt((inner(input1, input1) + 1e-12) * (inner(input2, input2) + 1e-12));
  return reduceLosses(
      where(eq(target, 1), 1 - cosine, where(eq(target, -1), maximum(cosine - margin, 0), 0)),
      reduction);
}

static Expr decomposeTripletMarginLoss(Expr anchor, Expr positive, Expr negative, double margin,
                                       double p, double eps, bool swap, int64_t reduction) {
  auto distance = [&](Expr from, Expr to) { return pairwiseDistance(from, to, p, eps); };
  Expr apart = distance(anchor, negative);
  if (swap)
    apart = minimum(apart, distance(positive, negative));
  return reduceLosses(maximum(margin + distance(anchor, positive) - apart, 0), reduction);
}

/// Unlike `relu`, it drops a NaN, and has no slope at 0.
static Expr hinge(Expr margins, Expr isCounted) {
  return where(isCounted & (margins > 0), margins, 0);
}

static Expr decomposeMultiMarginLoss(Expr self, Expr target, const Scalar &p, const Scalar &margin,
                                     Expr weight, int64_t reduction) {
  Expr scores = atleast2d(widen(self)), labels = reshapeTo(target, {scores.size(0), 1});
  Expr losses =
      hinge(margin - gather(scores, 1, labels) + scores, ne(iota(scores.size(1)), labels));
  if (p.is(2))
    losses = losses * losses;
  if (weight)
    losses = losses * primGather(flatten(weight), {labels});
  return reduceLosses(mean(losses, Dims{1}), reduction);
}

static std::array<Expr, 2> decomposeMultilabelMarginForward(Expr self, Expr target,
                                                            int64_t reduction) {
  Expr scores = atleast2d(widen(self)), labels = atleast2d(target);
  SymInt count = scores.size(1);
  labels = primCheck(labels, (labels >= -1) & (labels < count),
                     "expects labels that name a class, or are -1");
  Expr isListed = eq(cumsum(labels < 0, 1), 0);
  labels = where(isListed, labels, -1);
  Expr isTarget = anyDim(eq(unsqueeze(labels, 2), iota(count)), 1);
  Expr margins = 1 - unsqueeze(gather(scores, 1, maximum(labels, 0)), 2) + unsqueeze(scores, 1);
  Expr losses =
      sum(hinge(margins, unsqueeze(isListed, 2) & ~unsqueeze(isTarget, 1)), Dims{1, 2}) / count;
  return {reduceLosses(losses, reduction), asResult(isTarget, 1)};
}

static Expr decomposeMultilabelMarginLoss(Expr self, Expr target, int64_t reduction) {
  return multilabelMarginForward(self, target, reduction)[0];
}

} // namespace atenc::aten
