#include "dialects/aten/rules/Norms.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/NormGradients.formulas.inc"

namespace atenc::aten {

using Mask = const std::vector<bool> &;

namespace {

/// The backward pass of `standard * weight + bias`, where `standard` is `(input - mean) * rstd`.
struct Standardized {
  Standardized(Expr gradOut, Expr input, Expr mean, Expr rstd, Expr weight)
      : gradient(widen(gradOut)), rstd(widen(rstd)),
        standard((mean ? widen(input) - widen(mean) : widen(input)) * this->rstd),
        ofStandard(weight ? gradient * widen(weight) : gradient), isCentered(mean) {}

  /// For statistics that were taken over `dims` of this input.
  Expr ofInput(const Dims &dims) const {
    Expr rest = ofStandard - standard * meanOver(ofStandard * standard, dims);
    return asResult(rstd * (isCentered ? rest - meanOver(ofStandard, dims) : rest));
  }
  /// For parameters that are shared along `dims`.
  Expr ofWeight(const Dims &dims) const { return asResult(sumOver(gradient * standard, dims), 1); }
  Expr ofBias(const Dims &dims) const { return asResult(sumOver(gradient, dims), 2); }

  Expr gradient, rstd, standard, ofStandard;
  bool isCentered;
};

} // namespace

static std::array<Expr, 3> decomposeLayerNormBackward(Expr gradOut, Expr input,
                                                      const Shape &normalizedShape, Expr mean,
                                                      Expr rstd, Expr weight, Expr, Mask) {
  Dims inner = normalizedDims(input, normalizedShape),
       outer = allDims(input.rank() - std::ssize(inner));
  Shape statistics = reducedShape(input.shape(), inner, /*keepdim=*/true);
  Standardized layer(gradOut, input, reshapeTo(mean, statistics), reshapeTo(rstd, statistics),
                     weight);
  return {layer.ofInput(inner), layer.ofWeight(outer), layer.ofBias(outer)};
}

static std::array<Expr, 2> decomposeRmsNormBackward(Expr gradOut, Expr input,
                                                    const Shape &normalizedShape, Expr rstd,
                                                    Expr weight, Mask) {
  Dims inner = normalizedDims(input, normalizedShape);
  Standardized layer(gradOut, input, {},
                     reshapeTo(rstd, reducedShape(input.shape(), inner, /*keepdim=*/true)), weight);
  return {layer.ofInput(inner), layer.ofWeight(allDims(input.rank() - std::ssize(inner)))};
}

static std::array<Expr, 3> decomposeGroupNormBackward(Expr gradOut, Expr input, Expr mean,
                                                      Expr rstd, Expr weight, const SymInt &samples,
                                                      const SymInt &channels, const SymInt &area,
                                                      const SymInt &groups, Mask) {
  SymInt members = floorDiv(channels, groups);
  Shape grouped{samples, groups, members, area}, statistics{samples, groups, 1, 1};
  Standardized layer(reshapeTo(gradOut, grouped), reshapeTo(input, grouped),
                     reshapeTo(mean, statistics), reshapeTo(rstd, statistics),
                     weight ? reshapeTo(weight, {groups, members, 1}) : weight);
  return {layer.ofInput({2, 3}), layer.ofWeight({0, 3}), layer.ofBias({0, 3})};
}

static std::array<Expr, 3> decomposeNativeBatchNormBackward(Expr gradOut, Expr input, Expr weight,
                                                            Expr runningMean, Expr runningVar,
                                                            Expr saveMean, Expr saveInvstd,
                                                            bool train, double eps, Mask) {
  require(train ? saveMean && saveInvstd : runningMean && runningVar,
          "expects the statistics that the forward op used");
  auto perChannel = [&](Expr value) {
    return value ? reshapeTo(value, withSize(Shape(input.rank(), 1), 1, input.size(1))) : value;
  };
  Standardized layer(gradOut, input, perChannel(train ? saveMean : runningMean),
                     perChannel(train ? saveInvstd : rsqrt(widen(runningVar) + eps)),
                     perChannel(weight));
  Dims dims = allDims(input.rank());
  std::erase(dims, 1);
  return {train ? layer.ofInput(dims) : layer.ofStandard * layer.rstd, layer.ofWeight(dims),
          layer.ofBias(dims)};
}

static std::array<Expr, 3> decomposeBatchNormBackward(Expr gradOut, Expr input, Expr weight,
                                                      Expr runningMean, Expr runningVar,
                                                      Expr saveMean, Expr saveInvstd, bool update,
                                                      double eps, Mask outputMask, Expr) {
  return nativeBatchNormBackward(gradOut, input, weight, runningMean, runningVar, saveMean,
                                 saveInvstd, update, eps, outputMask);
}

static std::array<Expr, 2> decomposeWeightNormBackward(Expr gradient, Expr v, Expr g, Expr norms,
                                                       std::int64_t) {
  Expr direction = widen(v) / norms, ofG = sumToSize(widen(gradient) * direction, g.shape());
  return {widen(g) / norms * (widen(gradient) - direction * ofG), ofG};
}

} // namespace atenc::aten
