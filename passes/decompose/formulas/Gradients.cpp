#include "dialects/aten/rules/Resampling.h"
#include "passes/decompose/Formula.h"
#include "passes/decompose/PullBack.h"

#include "dialects/aten/ops/Gradients.formulas.inc"

namespace atenc::aten {

using MaybeShape = std::optional<Shape>;
using Factor = std::optional<double>;

/// For a linear op, whose gradient does not depend on the values of its operand.
static Expr transposed(Expr gradient, llvm::function_ref<Expr(Expr)> forward) {
  return pullBack(gradient, {conformTo(0, inferred())},
                  [&](const std::vector<Expr> &inputs) { return forward(inputs[0]); })[0];
}

template <int count>
static Expr decomposeMaxPoolBackward(Expr gradOutput, Expr self, const MaybeShape &,
                                     const MaybeShape &, const MaybeShape &, const MaybeShape &,
                                     std::optional<bool>, Expr indices) {
  expectRank(self, count + 1, count + 2);
  auto byChannel = [](Expr image) { return flatten(image, -count); };
  Expr zeros = widen(conformTo(0, inferred()));
  return asResult(
      scatterAdd(byChannel(zeros), -1, byChannel(indices), byChannel(widen(gradOutput))));
}

template <int count>
static Expr decomposeAvgPoolBackward(Expr gradOutput, Expr, const Shape &kernelSize,
                                     const Shape &stride, const Shape &padding, bool ceilMode,
                                     bool countIncludePad,
                                     std::optional<std::int64_t> divisorOverride) {
  return transposed(gradOutput, [&](Expr image) {
    return (count == 2 ? avgPool2d : avgPool3d)(image, kernelSize, stride, padding, ceilMode,
                                                countIncludePad, divisorOverride);
  });
}

template <int count>
static Expr decomposeAdaptiveAvgPoolBackward(Expr gradOutput, Expr) {
  expectRank(gradOutput, count + 1, count + 2);
  return transposed(gradOutput, [&](Expr image) {
    return (count == 2 ? adaptiveAvgPool2d
                       : adaptiveAvgPool3d)(image, lastSizes(gradOutput.shape(), count));
  });
}

static Expr decomposeReplicationPadBackward(Expr gradOutput, Expr, const Shape &padding) {
  return transposed(gradOutput, [&](Expr image) { return pad(image, padding, "replicate"); });
}

template <int filter>
static Expr decomposeUpsampleBackward(Expr gradOutput, const Shape &outputSize, const Shape &,
                                      bool alignCorners, Factor scales, Factor scalesD,
                                      Factor scalesH, Factor scalesW) {
  // For each filter, the op for each number of spatial dimensions.
  constexpr std::array<std::array<decltype(&upsampleNearest1d), 3>, 6> forward{
      {{upsampleNearest1d, upsampleNearest2d, upsampleNearest3d},
       {upsampleNearestExact1d, upsampleNearestExact2d, upsampleNearestExact3d},
       {upsampleLinear1d, upsampleBilinear2d, upsampleTrilinear3d},
       {nullptr, upsampleBicubic2d},
       {nullptr, upsampleBilinear2dAa},
       {nullptr, upsampleBicubic2dAa}}};
  return transposed(gradOutput, [&](Expr image) {
    return forward[filter][gradOutput.rank() - 3](image, outputSize, alignCorners, scales, scalesD,
                                                  scalesH, scalesW);
  });
}

static std::array<Expr, 2> decomposeGridSamplerBackward(Expr gradOutput, Expr input, Expr grid,
                                                        std::int64_t interpolationMode,
                                                        std::int64_t paddingMode, bool alignCorners,
                                                        const std::vector<bool> &) {
  std::vector<Expr> gradients =
      pullBack(gradOutput, {input, grid}, [&](const std::vector<Expr> &inputs) {
        return gridSampler(inputs[0], inputs[1], interpolationMode, paddingMode, alignCorners);
      });
  return {gradients[0], gradients[1]};
}

} // namespace atenc::aten
