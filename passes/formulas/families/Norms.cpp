#include "dialects/aten/rules/Norms.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Norms.formulas.inc"

#include <cfloat>

namespace atenc::aten {

/// The standardised value, its mean and the reciprocal of its standard deviation.
static std::array<Expr, 3> standardize(Expr value, const Dims &dims, double eps) {
  value = widen(value);
  // The mean of no elements is 0 here.
  Expr mean = sumOver(value, dims) / max(countOver(value, dims), 1);
  Expr centered = value - mean;
  Expr rstd = rsqrt(meanOver(centered * centered, dims) + eps);
  return {centered * rstd, mean, rstd};
}

static Expr scaleAndShift(Expr value, Expr weight, Expr bias) {
  Expr scaled = weight ? value * widen(weight) : value;
  return bias ? scaled + widen(bias) : scaled;
}

/// An optional parameter, shaped to broadcast along the channels of `input`.
static Expr perChannel(Expr parameter, Expr input) {
  if (!parameter)
    return parameter;
  return widen(reshapeTo(parameter, withSize(Shape(input.rank(), 1), 1, input.size(1))));
}

static std::array<Expr, 3> decomposeNativeLayerNorm(Expr input, const Shape &normalizedShape,
                                                    Expr weight, Expr bias, double eps) {
  auto [standard, mean, rstd] = standardize(input, normalizedDims(input, normalizedShape), eps);
  return {scaleAndShift(standard, weight, bias), mean, rstd};
}

static Expr decomposeLayerNorm(Expr input, const Shape &normalizedShape, Expr weight, Expr bias,
                               double eps, bool) {
  return nativeLayerNorm(input, normalizedShape, weight, bias, eps)[0];
}

static std::array<Expr, 2> decomposeFusedRmsNorm(Expr input, const Shape &normalizedShape,
                                                 Expr weight, std::optional<double> eps) {
  Expr value = widen(input);
  Expr meanSquare = meanOver(value * value, normalizedDims(input, normalizedShape));
  double machineEpsilon = realDType(input.dtype()) == DType::F64 ? DBL_EPSILON : FLT_EPSILON;
  Expr rstd = rsqrt(meanSquare + eps.value_or(machineEpsilon));
  return {scaleAndShift(value * rstd, weight, {}), rstd};
}

static Expr decomposeRmsNorm(Expr input, const Shape &normalizedShape, Expr weight,
                             std::optional<double> eps) {
  return fusedRmsNorm(input, normalizedShape, weight, eps)[0];
}

static std::array<Expr, 3> decomposeNativeGroupNorm(Expr input, Expr weight, Expr bias,
                                                    const SymInt &samples, const SymInt &channels,
                                                    const SymInt &area, const SymInt &groups,
                                                    double eps) {
  SymInt members = floorDiv(channels, groups);
  auto grouped = [&](Expr parameter) {
    return parameter ? reshapeTo(parameter, {groups, members, 1}) : parameter;
  };
  auto [standard, mean, rstd] =
      standardize(reshapeTo(input, {samples, groups, members, area}), {2, 3}, eps);
  return {asResult(scaleAndShift(standard, grouped(weight), grouped(bias))), asResult(mean, 1),
          asResult(rstd, 2)};
}

static Expr decomposeGroupNorm(Expr input, const SymInt &numGroups, Expr weight, Expr bias,
                               double eps, bool) {
  SymInt area = countOver(input, dimsBetween(2, input.rank()));
  return nativeGroupNorm(input, weight, bias, input.size(0), input.size(1), area, numGroups,
                         eps)[0];
}

static Expr normalizeByRunningStatistics(Expr input, Expr weight, Expr bias, Expr runningMean,
                                         Expr runningVar, double eps) {
  Expr scale = scaleAndShift(rsqrt(widen(runningVar) + eps), weight, {});
  Expr shift = scaleAndShift(-widen(runningMean), scale, bias);
  return scaleAndShift(widen(input), perChannel(scale, input), perChannel(shift, input));
}

static void expectNothingToUpdate(Expr runningMean, Expr runningVar) {
  if (runningMean || runningVar)
    refuse(
        "would write to the running statistics; use aten.prim_running_statistics and aten.copy_");
}

static std::array<Expr, 3> decomposeNativeBatchNorm(Expr input, Expr weight, Expr bias,
                                                    Expr runningMean, Expr runningVar,
                                                    bool training, double, double eps) {
  if (!training)
    return {normalizeByRunningStatistics(input, weight, bias, runningMean, runningVar, eps), 0, 0};
  expectNothingToUpdate(runningMean, runningVar);
  Dims dims = allDims(input.rank());
  std::erase(dims, 1);
  auto [standard, mean, rstd] = standardize(input, dims, eps);
  return {scaleAndShift(standard, perChannel(weight, input), perChannel(bias, input)),
          asResult(mean, 1), asResult(rstd, 2)};
}

static Expr decomposeBatchNorm(Expr input, Expr weight, Expr bias, Expr runningMean,
                               Expr runningVar, bool training, double momentum, double eps, bool) {
  // Eager checks nothing of an empty input, not even its rank.
  if (input.numel() == 0)
    return input;
  return nativeBatchNorm(input, weight, bias, runningMean, runningVar, training, momentum, eps)[0];
}

static Expr decomposeInstanceNorm(Expr input, Expr weight, Expr bias, Expr runningMean,
                                  Expr runningVar, bool useInputStats, double, double eps, bool) {
  if (!useInputStats)
    return normalizeByRunningStatistics(input, weight, bias, runningMean, runningVar, eps);
  expectNothingToUpdate(runningMean, runningVar);
  Expr standard = standardize(input, dimsBetween(2, input.rank()), eps)[0];
  return scaleAndShift(standard, perChannel(weight, input), perChannel(bias, input));
}

/// Returns v * g / norm(v), and norm(v).
static std::array<Expr, 2> scaleToLength(Expr v, Expr g, std::int64_t dim) {
  v = widen(v);
  Expr norms = sqrt(sumOver(v * v, weightNormDims(v, dim)));
  return {v * (widen(g) / norms), norms};
}

static Expr decomposeWeightNorm(Expr v, Expr g, std::int64_t dim) {
  return scaleToLength(v, g, dim)[0];
}

static std::array<Expr, 2> decomposeWeightNormInterface(Expr v, Expr g, std::int64_t dim) {
  auto [scaled, norms] = scaleToLength(v, g, dim);
  return {scaled, asResult(norms, 1)};
}

static std::array<Expr, 2> decomposePrimRunningStatistics(Expr input, Expr runningMean,
                                                          Expr runningVar, double momentum,
                                                          bool perSample) {
  Dims dims = dimsBetween(2, input.rank());
  if (!perSample)
    dims.insert(dims.begin(), 0);
  // The same two passes as `standardize` makes, so that they are shared.
  Expr value = widen(input), mean = sumOver(value, dims) / max(countOver(value, dims), 1);
  Expr centered = value - mean, count = castTo(countOver(value, dims), value.dtype());
  Expr variance = meanOver(centered * centered, dims) * (count / (count - 1));
  auto moved = [&](Expr running, Expr current) {
    return (1 - momentum) * widen(running) + momentum * asResult(meanOver(current, {0}));
  };
  return {moved(runningMean, mean), moved(runningVar, variance)};
}

static std::vector<Expr> decomposeBatchNormFunctional(Expr input, Expr weight, Expr bias,
                                                      Expr runningMean, Expr runningVar,
                                                      bool training, double momentum, double eps) {
  std::array<Expr, 2> before{runningMean, runningVar},
      used = training ? std::array<Expr, 2>() : before;
  auto [output, mean, rstd] =
      nativeBatchNorm(input, weight, bias, used[0], used[1], training, momentum, eps);
  auto after = training ? primRunningStatistics(input, runningMean, runningVar, momentum,
                                                /*per_sample=*/false)
                        : before;
  return {output, mean, rstd, after[0], after[1]};
}

static std::vector<Expr> decomposeBatchNormUpdateFunctional(Expr input, Expr weight, Expr bias,
                                                            Expr runningMean, Expr runningVar,
                                                            bool training, double momentum,
                                                            double eps) {
  std::vector<Expr> results =
      batchNormFunctional(input, weight, bias, runningMean, runningVar, training, momentum, eps);
  results.insert(results.begin() + 3, 0);
  return results;
}

static std::vector<Expr> decomposeBatchNormWithUpdate(Expr input, Expr weight, Expr bias,
                                                      Expr runningMean, Expr runningVar,
                                                      bool training, double momentum, double eps) {
  auto [output, mean, rstd] =
      nativeBatchNorm(input, weight, bias, runningMean, runningVar, training, momentum, eps);
  return {output, mean, rstd, 0};
}

static std::vector<Expr> decomposeBatchNormNoUpdate(Expr input, Expr weight, Expr bias,
                                                    Expr runningMean, Expr runningVar,
                                                    double momentum, double eps) {
  return batchNormWithUpdate(input, weight, bias, runningMean, runningVar, /*training=*/false,
                             momentum, eps);
}

} // namespace atenc::aten
