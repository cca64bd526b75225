#include "dialects/aten/rules/Resampling.h"
#include "passes/formulas/Gradient.h"
#include "passes/formulas/ResizedAxis.h"

#include "dialects/aten/ops/Gradients.formulas.inc"

namespace atenc::aten {

using MaybeShape = std::optional<Shape>;
using Factor = std::optional<double>;

template <int count>
static Expr decomposeMaxPoolBackward(Expr gradOutput, Expr self, const MaybeShape &,
                                     const MaybeShape &, const MaybeShape &, const MaybeShape &,
                                     std::optional<bool>, const MaybeShape &, Expr indices) {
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

static Expr decomposeReflectionPadBackward(Expr gradOutput, Expr, const Shape &padding) {
  return transposed(gradOutput, [&](Expr image) { return pad(image, padding, "reflect"); });
}

static Expr decomposeSelectBackward(Expr gradOutput, const Shape &, std::int64_t dim,
                                    const SymInt &index) {
  return selectScatter(conformTo(0, inferred()), gradOutput, dim, index);
}

static Expr decomposeSliceBackward(Expr gradOutput, const Shape &, std::int64_t dim,
                                   const SymInt &start, const SymInt &end, const SymInt &step) {
  return sliceScatter(conformTo(0, inferred()), gradOutput, dim, start, end, step);
}

static Expr decomposeDiagonalBackward(Expr gradOutput, const Shape &, std::int64_t offset,
                                      std::int64_t dim1, std::int64_t dim2) {
  return diagonalScatter(conformTo(0, inferred()), gradOutput, offset, dim1, dim2);
}

/// Each element sums the windows that cover it. As a gather, that needs no order among them.
static Expr decomposeUnfoldBackward(Expr gradOutput, const Shape &inputSizes, std::int64_t dim,
                                    const SymInt &size, const SymInt &step) {
  if (inputSizes.empty())
    return asResult(sum(gradOutput));
  // As in eager, the gradient broadcasts along the other dimensions.
  std::int64_t along = wrapDim(dim, std::ssize(inputSizes));
  Shape windows = withSize(inputSizes, along, gradOutput.size(along));
  windows.push_back(gradOutput.size(-1));
  gradOutput = broadcastTo(gradOutput, windows);
  Shape terms = inputSizes;
  terms.push_back(ceilDiv(size, step));
  std::vector<Expr> indices = indicesOf(terms);
  Expr &window = indices[along], position = window;
  window = div(position, step, "floor") - indices.back();
  indices.back() = position - window * step;
  Expr covering = primGather(gradOutput, indices, {}, castTo(0, gradOutput.dtype()));
  return sum(widen(covering), Dims{-1});
}

static Expr decomposeEmbeddingBackward(Expr gradOutput, Expr indices, const SymInt &numWeights,
                                       const SymInt &paddingIdx, bool scaleGradByFreq) {
  Expr rows = unsqueeze(indices, -1), terms = widen(gradOutput);
  if (scaleGradByFreq) {
    Expr counts =
        primScatter(broadcastTo(0, {numWeights}), {indices}, castTo(1, DType::I64), {}, "add");
    terms = terms / primGather(counts, {rows});
  }
  return primScatter(widen(conformTo(0, inferred())), {rows, iota(terms.size(-1))}, terms,
                     paddingIdx == -1 ? Expr() : ne(rows, paddingIdx), "add",
                     "index {value} is out of range for {bound} embeddings");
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
