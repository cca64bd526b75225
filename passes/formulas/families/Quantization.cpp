// PyTorch writes most of these ops in Python, so each step rounds, and promotes, as an op does.

#include "dialects/aten/rules/Quantization.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Quantization.formulas.inc"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <limits>

namespace atenc::aten {

using MaybeInt = std::optional<std::int64_t>;

static Expr toCodes(Expr values, Expr inverseScale, Expr zeroPoint, Range codes) {
  return clamp(round(values * inverseScale) + zeroPoint, codes.min, codes.max);
}

/// A scale or a zero point, in a shape that broadcasts over `blocks.split`.
static Expr perBlock(Expr parameter, const Blocks &blocks) {
  return reshapeTo(parameter, reducedShape(blocks.split, blocks.within, /*keepdim=*/true));
}

static Expr decomposeQuantizeAffine(Expr input, const Shape &blockSize, Expr scale, Expr zeroPoint,
                                    DType outputDtype, MaybeInt quantMin, MaybeInt quantMax) {
  Blocks blocks(input.shape(), blockSize);
  return asResult(toCodes(reshapeTo(input, blocks.split), reciprocal(perBlock(scale, blocks)),
                          perBlock(zeroPoint, blocks), codeRange(outputDtype, quantMin, quantMax)));
}

static Expr decomposeDequantizeAffine(Expr input, const Shape &blockSize, Expr scale,
                                      Expr zeroPoint, DType, MaybeInt, MaybeInt,
                                      DType outputDtype) {
  Blocks blocks(input.shape(), blockSize);
  Expr steps = castTo(reshapeTo(input, blocks.split), outputDtype);
  if (zeroPoint)
    steps = steps - castTo(perBlock(zeroPoint, blocks), outputDtype);
  return asResult(steps * perBlock(scale, blocks));
}

/// The interval that holds 0 and the values along `dims`.
static std::array<Expr, 2> spanOver(Expr values, const Dims &dims) {
  return {clampMax(castTo(minOver(values, dims), values.dtype()), 0),
          clampMin(castTo(maxOver(values, dims), values.dtype()), 0)};
}

static double smallestNormal(DType dtype) {
  return dtype == DType::F16   ? 0x1p-14
         : dtype == DType::F64 ? std::numeric_limits<double>::min()
                               : std::numeric_limits<float>::min();
}

static std::array<Expr, 2> decomposeChooseQparamsAffine(Expr input, const std::string &mappingType,
                                                        const Shape &blockSize, DType targetDtype,
                                                        MaybeInt quantMin, MaybeInt quantMax,
                                                        std::optional<double> eps,
                                                        std::optional<DType>, std::optional<DType>,
                                                        bool) {
  Blocks blocks(input.shape(), blockSize);
  Range codes = codeRange(targetDtype, quantMin, quantMax);
  auto [low, high] = spanOver(reshapeTo(input, blocks.split), blocks.within);
  auto steps = static_cast<double>(codes.max - codes.min);
  Expr scale = mappingType == "ASYMMETRIC" ? (high - low) / steps
               : mappingType == "SYMMETRIC"
                   ? maximum(-low, high) / (steps / 2)
                   : where(low / codes.min > high / codes.max, low / codes.min, high / codes.max);
  scale = clampMin(scale, eps.value_or(smallestNormal(input.dtype())));
  if (mappingType != "ASYMMETRIC")
    return {asResult(scale), castTo((codes.max + codes.min + 1) / 2, input.dtype())};
  return {asResult(scale), asResult(clamp(codes.min - round(low / scale), codes.min, codes.max))};
}

/// A number, or the one element of a tensor, which eager reads as a number.
static Expr asScalar(Expr parameter, DType dtype) {
  return reshapeTo(castTo(parameter, dtype), {});
}

static Expr decomposeQuantizePerTensor(Expr input, Expr scale, Expr zeroPoint,
                                       std::int64_t quantMin, std::int64_t quantMax, DType) {
  Expr inverse = reciprocal(asScalar(scale, DType::F64));
  return toCodes(widen(input), castTo(inverse, DType::F32), asScalar(zeroPoint, DType::F32),
                 {quantMin, quantMax});
}

static Expr decomposeDequantizePerTensor(Expr input, Expr scale, Expr zeroPoint, std::int64_t,
                                         std::int64_t, DType, DType outDtype) {
  Expr steps = castTo(input, outDtype) - asScalar(zeroPoint, outDtype);
  return widen(steps) * asScalar(scale, opmathDType(outDtype));
}

static Expr perChannel(Expr parameter, const Expr &input, std::int64_t axis) {
  return reshapeTo(parameter, withSize(Shape(input.rank(), 1), axis, parameter.numel()));
}

static Expr decomposeQuantizePerChannel(Expr input, Expr scales, Expr zeroPoints, std::int64_t axis,
                                        std::int64_t quantMin, std::int64_t quantMax, DType) {
  return toCodes(widen(input), reciprocal(perChannel(scales, input, axis)),
                 perChannel(zeroPoints, input, axis), {quantMin, quantMax});
}

static Expr decomposeDequantizePerChannel(Expr input, Expr scales, Expr zeroPoints,
                                          std::int64_t axis, std::int64_t, std::int64_t, DType,
                                          DType) {
  Expr steps = zeroPoints ? input - perChannel(zeroPoints, input, axis) : input;
  return steps * perChannel(scales, input, axis);
}

static std::array<Expr, 2> decomposeChooseQparams(Expr input, std::int64_t quantMin,
                                                  std::int64_t quantMax, double eps, DType) {
  auto [low, high] = spanOver(input, allDims(input.rank()));
  Expr scale = clampMin(widen((high - low) / (quantMax - quantMin)), eps);
  return {asResult(scale), asResult(clamp(quantMin - round(low / scale), quantMin, quantMax))};
}

static std::array<Expr, 2> decomposeChooseQparamsSymmetric(Expr input, std::int64_t quantMin,
                                                           std::int64_t quantMax, double eps,
                                                           DType dtype) {
  auto [low, high] = spanOver(input, allDims(input.rank()));
  Expr scale = maximum(-low, high) / (static_cast<double>(quantMax - quantMin) / 2);
  return {asResult(clampMin(widen(scale), eps)), dtype == DType::U8 ? 128 : 0};
}

// The ops by token and by group round after they add the zero point.

static Expr decomposeQuantizePerToken(Expr input, Expr scales, Expr zeroPoints,
                                      std::int64_t quantMin, std::int64_t quantMax, DType) {
  return clamp(round(input * reciprocal(scales) + zeroPoints), quantMin, quantMax);
}

static Expr decomposeDequantizePerToken(Expr input, Expr scales, Expr zeroPoints, std::int64_t,
                                        std::int64_t, DType, DType) {
  return (input - zeroPoints) * scales;
}

static Expr decomposeQuantizePerGroup(Expr input, Expr scales, Expr zeroPoints,
                                      std::int64_t quantMin, std::int64_t quantMax, DType dtype,
                                      std::int64_t groupSize) {
  Blocks blocks(input.shape(), groupInRow(input, scales, groupSize));
  return asResult(decomposeQuantizePerToken(reshapeTo(input, blocks.split),
                                            perBlock(scales, blocks), perBlock(zeroPoints, blocks),
                                            quantMin, quantMax, dtype));
}

static Expr decomposeDequantizePerGroup(Expr input, Expr scales, Expr zeroPoints, std::int64_t,
                                        std::int64_t, DType, std::int64_t groupSize, DType) {
  Blocks blocks(input.shape(), groupInRow(input, scales, groupSize));
  Expr steps = reshapeTo(input, blocks.split);
  if (zeroPoints)
    steps = steps - perBlock(zeroPoints, blocks);
  return asResult(steps * perBlock(scales, blocks));
}

static std::array<Expr, 2> decomposeChooseQparamsPerToken(Expr input, DType) {
  constexpr int least = -128, most = 127;
  auto [low, high] = spanOver(input, {input.rank() - 1});
  Expr scale = clampMin((high - low) / double{most - least}, std::numeric_limits<float>::epsilon());
  Expr lowSteps = low / scale, highSteps = high / scale;
  Expr zeroPoint =
      where((least + lowSteps) + (most + highSteps) > 0, least - lowSteps, most - highSteps);
  return {scale, round(clamp(zeroPoint, least, most))};
}

/// Eager's clamp here ignores a NaN, which so becomes the smallest code.
static Expr clampCodes(Expr codes, std::int64_t quantMin, std::int64_t quantMax) {
  return clampMax(where(codes > quantMin, codes, quantMin), quantMax);
}

static Expr decomposeFakeQuantizePerTensor(Expr self, Expr scale, Expr zeroPoint,
                                           std::int64_t quantMin, std::int64_t quantMax) {
  scale = asScalar(scale, DType::F32);
  zeroPoint = asScalar(zeroPoint, DType::F32);
  Expr codes = round(widen(self) * reciprocal(scale)) + zeroPoint;
  return castTo(clampCodes(codes, quantMin, quantMax) - zeroPoint, DType::F32) * scale;
}

static Expr decomposeFakeQuantizePerChannel(Expr self, Expr scale, Expr zeroPoint,
                                            std::int64_t axis, std::int64_t quantMin,
                                            std::int64_t quantMax) {
  bool roundsLast = isFloat(zeroPoint.dtype());
  scale = castTo(perChannel(scale, self, axis), DType::F32);
  zeroPoint = castTo(perChannel(zeroPoint, self, axis), DType::F32);
  Expr steps = widen(self) * reciprocal(scale);
  // Eager converts to i64 before it clamps, which makes what is too large the smallest.
  Expr codes = where(steps < 0x1p63,
                     roundsLast ? round(steps + zeroPoint) : round(steps) + zeroPoint, quantMin);
  return (clampCodes(codes, quantMin, quantMax) - zeroPoint) * scale;
}

static Expr decomposePrimFromFloat8(Expr self, const std::string &format) {
  const llvm::fltSemantics &semantics = *float8Named(format);
  auto valueOf = [&](unsigned bits) { return llvm::APFloat(semantics, llvm::APInt(8, bits)); };
  std::int64_t fractionBits = llvm::APFloat::semanticsPrecision(semantics) - 1;
  Expr bits = castTo(self, DType::I32), magnitude = bits & 0x7f;
  // In units of the smallest subnormal. The factor may be 2 ** 30, so it is applied as a float.
  Expr doublings = clampMin(bitwiseRightShift(magnitude, fractionBits) - 1, 0);
  Expr units = castTo(magnitude - bitwiseLeftShift(doublings, fractionBits), DType::F32) *
               castTo(bitwiseLeftShift(castTo(1, DType::I32), doublings), DType::F32);
  Expr value = units * valueOf(1).convertToDouble();
  for (unsigned code = 0x7f; !valueOf(code).isFinite(); --code)
    value = where(eq(magnitude, code), valueOf(code).convertToDouble(), value);
  value = where(bits > 0x7f, -value, value);
  // The formats that have no -0 give its bits to their one NaN.
  return valueOf(0x80).isNaN() ? where(eq(bits, 0x80), std::nan(""), value) : value;
}

static Expr decomposeIntMm(Expr self, Expr mat2) {
  return mm(castTo(self, DType::I32), castTo(mat2, DType::I32));
}

static Expr decomposeWeightInt8PackMm(Expr self, Expr mat2, Expr scales) {
  return linear(widen(self), castTo(mat2, DType::F32), {}) * widen(scales);
}

} // namespace atenc::aten
