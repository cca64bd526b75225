#include "dialects/aten/rules/Convolution.h"
#include "passes/decompose/Formula.h"
#include "passes/decompose/Reduce.h"
#include "passes/decompose/Taps.h"

#include "dialects/aten/ops/Convolution.formulas.inc"

namespace atenc::aten {

/// What each tap sees at each place, with zeros for the padding.
static Expr patchesOf(Expr image, const Windows &windows) {
  bool isIdentity = llvm::all_of(windows, [](const Window &window) {
    return window.taps == 1 && window.stride == 1 && window.padding == 0;
  });
  return isIdentity ? image : gatherLast(image, tapPositions(windows), 0);
}

/// The reverse: each element of an image of `size` is the sum of the taps that fall on it.
/// `patches` has the batch and the channels of the result, then the taps, then the places.
static Expr sumPatches(Expr patches, const Windows &windows, const Shape &size) {
  std::int64_t count = std::ssize(windows);
  std::vector<Expr> positions(2 * count);
  Expr onlyIf;
  for (std::int64_t dim : llvm::seq(count)) {
    const Window &window = windows[dim];
    SymInt stride = max(window.stride, 1);
    Expr element = iota(size[dim], count + dim, 2 * count) + window.padding;
    if (window.dilation == 1) {
      // Of the taps, only every stride-th can fall on one element.
      Expr step = iota(ceilDiv(window.taps, stride), dim, 2 * count);
      positions[dim] = fmod(element, stride) + step * stride;
      positions[count + dim] = div(element, stride, "floor") - step;
      continue;
    }
    positions[dim] = iota(window.taps, dim, 2 * count);
    Expr start = element - positions[dim] * window.dilation;
    positions[count + dim] = div(start, stride, "floor");
    Expr isPlace = eq(positions[count + dim] * stride, start);
    onlyIf = onlyIf ? onlyIf & isPlace : isPlace;
  }
  Shape channels = withoutLast(inferred().shape, count);
  patches = reshapeTo(patches, joinShapes({channels, tapsOf(windows), placesOf(windows)}));
  Dims taps = dimsBetween(std::ssize(channels), std::ssize(channels) + count);
  return asResult(sumOver(widen(gatherLast(patches, positions, 0, onlyIf)), taps));
}

static Expr addBias(Expr result, Expr bias, const Windows &windows) {
  if (!bias)
    return result;
  return result + widen(view(bias, joinShapes({bias.shape(), Shape(windows.size(), 1)})));
}

/// With one input channel in each group, a product of matrices would have nothing to reuse.
static Expr convolveDepthwise(Expr input, Expr weight, const Windows &windows,
                              const SymInt &groups) {
  std::int64_t count = std::ssize(windows);
  Shape batch = withoutLast(input.shape(), count + 1);
  Shape taps = tapsOf(windows);
  Expr patches = reshapeTo(patchesOf(input, windows),
                           joinShapes({batch, {groups, 1}, taps, placesOf(windows)}));
  Expr filters =
      view(weight, joinShapes({{groups, floorDiv(weight.size(0), groups)}, taps, Shape(count, 1)}));
  std::int64_t firstTap = std::ssize(batch) + 2;
  return sumOver(widen(patches) * widen(filters), dimsBetween(firstTap, firstTap + count));
}

/// A row of the product is a place, and the channels go last in both its operand and its result.
/// Fusion keeps them so in memory, and then a patch is a few contiguous runs.
static Expr convolveDense(Expr input, Expr weight, const Windows &windows, const SymInt &groups) {
  std::int64_t count = std::ssize(windows);
  Shape batch = withoutLast(input.shape(), count + 1), taps = tapsOf(windows),
        places = placesOf(windows);
  SymInt samples = numel(batch), channels = weight.size(1), depth = channels * numel(taps);
  SymInt filters = floorDiv(weight.size(0), groups);
  auto inOrder = [](Expr value, const std::vector<Dims> &parts) {
    Dims order;
    for (const Dims &part : parts)
      llvm::append_range(order, part);
    return permute(value, order);
  };

  Expr patches =
      reshapeTo(patchesOf(input, windows), joinShapes({{samples, groups, channels}, taps, places}));
  patches = inOrder(
      patches, {{1, 0}, dimsBetween(3 + count, 3 + (2 * count)), dimsBetween(3, 3 + count), {2}});
  weight = inOrder(weight, {{0}, dimsBetween(2, 2 + count), {1}});
  Expr product = primMatmul(reshapeTo(patches, {groups, samples * numel(places), depth}),
                            permute(reshapeTo(weight, {groups, filters, depth}), {0, 2, 1}));
  product =
      reshapeTo(permute(product, {1, 0, 2}), joinShapes({{samples}, places, {groups * filters}}));
  return inOrder(product, {{0, count + 1}, dimsBetween(1, count + 1)});
}

/// `padding` is sizes or a name.
static Expr convolve(Expr input, Expr weight, Expr bias, const Shape &stride, const auto &padding,
                     const Shape &dilation, const SymInt &groups) {
  Windows windows = kernelWindows(input, weight, stride, padding, dilation);
  Expr result = weight.size(1) == 1 && groups != 1
                    ? convolveDepthwise(input, weight, windows, groups)
                    : convolveDense(input, weight, windows, groups);
  return addBias(asResult(result), bias, windows);
}

/// Each element of `input` makes a patch. Convolving a dilated input would multiply mostly zeros.
static Expr convolveTransposed(Expr input, Expr weight, Expr bias, const Shape &stride,
                               const Shape &padding, const Shape &dilation, const SymInt &groups) {
  Windows windows = transposedWindows(input, weight, stride, padding, dilation);
  std::int64_t count = std::ssize(windows);
  Shape batch = withoutLast(input.shape(), count + 1);
  SymInt depth = floorDiv(weight.size(0), groups);
  Expr filters =
      permute(view(weight, {groups, depth, weight.size(1) * numel(tapsOf(windows))}), {0, 2, 1});
  Expr elements = view(input, joinShapes({batch, {groups, depth, numel(placesOf(windows))}}));
  Expr patches = depth == 1 ? widen(filters) * widen(elements) : primMatmul(filters, elements);
  return addBias(sumPatches(patches, windows, lastSizes(inferred().shape, count)), bias, windows);
}

static Expr decomposeConvolution(Expr input, Expr weight, Expr bias, const Shape &stride,
                                 const Shape &padding, const Shape &dilation, bool transposed,
                                 const Shape &, const SymInt &groups) {
  return transposed ? convolveTransposed(input, weight, bias, stride, padding, dilation, groups)
                    : convolve(input, weight, bias, stride, padding, dilation, groups);
}

static Expr decomposeConv(Expr input, Expr weight, Expr bias, const Shape &stride,
                          const Shape &padding, const Shape &dilation, const SymInt &groups) {
  return convolve(input, weight, bias, stride, padding, dilation, groups);
}

static Expr decomposeConvPadding(Expr input, Expr weight, Expr bias, const Shape &stride,
                                 const std::string &padding, const Shape &dilation,
                                 const SymInt &groups) {
  return convolve(input, weight, bias, stride, padding, dilation, groups);
}

static Expr decomposeConvTranspose(Expr input, Expr weight, Expr bias, const Shape &stride,
                                   const Shape &padding, const Shape &, const SymInt &groups,
                                   const Shape &dilation) {
  return convolveTransposed(input, weight, bias, stride, padding, dilation, groups);
}

static Expr decomposeIm2col(Expr self, const Shape &kernelSize, const Shape &dilation,
                            const Shape &padding, const Shape &stride) {
  Windows windows = makeWindows(2, kernelSize, stride, padding, dilation);
  return asResult(patchesOf(self, slideOver(self.shape(), windows)));
}

static Expr decomposeCol2im(Expr self, const Shape &outputSize, const Shape &kernelSize,
                            const Shape &dilation, const Shape &padding, const Shape &stride) {
  Windows windows = makeWindows(2, kernelSize, stride, padding, dilation);
  return sumPatches(self, slideOver(outputSize, windows), outputSize);
}

} // namespace atenc::aten
