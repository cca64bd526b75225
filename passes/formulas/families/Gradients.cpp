#include "dialects/aten/rules/Resampling.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/PullBack.h"
#include "passes/formulas/ResizedAxis.h"

#include "dialects/aten/ops/Gradients.formulas.inc"

namespace atenc::aten {

using MaybeShape = std::optional<Shape>;
using Factor = std::optional<double>;

/// The gradient of the linear op `forward`, which does not depend on the values of its operand.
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

/// Nearest upsampling with the rounding of eager's backward kernel, which may differ from that of
/// its forward kernel.
static Expr copyNearest(Expr image, const Shape &size, bool isExact,
                        llvm::ArrayRef<Factor> factors) {
  for (std::int64_t dim = image.rank() - 1; dim >= 2; --dim) {
    ResizedAxis axis{dim, image.size(dim), size[dim - 2], factors[dim - 2], false, DType::F32};
    std::vector<Expr> indices = indicesOf(image.shape());
    indices[dim] = reshapeTo(axis.nearestPositions(isExact, /*isDirect=*/1),
                             withSize(Shape(image.rank(), 1), dim, axis.to));
    image = primGather(image, indices);
  }
  return image;
}

template <int filter>
static Expr decomposeUpsampleBackward(Expr gradOutput, const Shape &outputSize,
                                      const Shape &inputSize, bool alignCorners, Factor scales,
                                      Factor scalesD, Factor scalesH, Factor scalesW) {
  std::int64_t count = gradOutput.rank() - 2;
  if (filter == Nearest || filter == NearestExact)
    return transposed(gradOutput, [&](Expr image) {
      (void)resizedShape(image, count, outputSize, std::nullopt);
      std::array factors{scalesD, scalesH, scales ? scales : scalesW};
      return copyNearest(image, outputSize, filter == NearestExact,
                         llvm::ArrayRef(factors).take_back(count));
    });

  constexpr std::array linear{upsampleLinear1d, upsampleBilinear2d, upsampleTrilinear3d};
  auto forward = filter == Linear              ? linear[count - 1]
                 : filter == Cubic             ? upsampleBicubic2d
                 : filter == AntialiasedLinear ? upsampleBilinear2dAa
                                               : upsampleBicubic2dAa;
  Expr gradient = transposed(gradOutput, [&](Expr image) {
    return forward(image, outputSize, alignCorners, scales, scalesD, scalesH, scalesW);
  });
  // If cubic upsampling keeps the shape, eager just copies the gradient, whatever the factors.
  SymInt isKept = filter == Cubic ? sameShape(gradOutput.shape(), inputSize) : SymInt(0);
  if (isKept.isFalse())
    return gradient;
  return where(castTo(isKept, DType::Bool), widen(primGather(gradOutput, indicesOf(inputSize))),
               gradient);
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
