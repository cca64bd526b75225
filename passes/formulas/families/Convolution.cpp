#include "dialects/aten/rules/Convolution.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/Taps.h"

#include "dialects/aten/ops/Convolution.formulas.inc"

namespace atenc::aten {

/// im2col: the input element under each tap at each output position, with zeros for the padding.
static Expr patchesOf(Expr image, const Windows &windows) {
  bool isIdentity = llvm::all_of(windows, [](const Window &window) {
    return window.taps == 1 && window.stride == 1 && window.padding == 0;
  });
  return isIdentity && placesOf(windows) == lastSizes(image.shape(), std::ssize(windows))
             ? image
             : gatherLast(image, tapPositions(windows), 0);
}

/// col2im: each element of an image of `size` is the sum of the taps that fall on it. `patches` has
/// the result's batch and channels, then the taps, then the window positions.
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

/// With one input channel per group, a matmul would have no data reuse, so this is a reduction.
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

static Expr inOrder(Expr value, const std::vector<Dims> &parts) {
  Dims order;
  for (const Dims &part : parts)
    llvm::append_range(order, part);
  return permute(value, order);
}

/// The order of a patch's dimensions in its im2col row. The channels go innermost, except
/// where windows do not overlap and a line of taps is longer, as in a patch embedding. The taps'
/// dimensions are those after `channel`.
static Dims orderInRow(std::int64_t channel, const SymInt &channels, const Windows &windows) {
  Dims order = dimsBetween(channel, channel + 1 + std::ssize(windows));
  const Window &last = windows.back();
  if (!both(lt(channels, last.taps), le(last.taps, last.stride)).isTrue())
    std::ranges::rotate(order, order.begin() + 1);
  return order;
}

/// The im2col matrix of each group, with a row for each sample and output position.
static Expr patchRows(Expr input, const Windows &windows, const SymInt &groups,
                      const SymInt &channels) {
  std::int64_t count = std::ssize(windows);
  Shape taps = tapsOf(windows), places = placesOf(windows);
  SymInt samples = numel(withoutLast(input.shape(), count + 1));
  Expr patches =
      reshapeTo(patchesOf(input, windows), joinShapes({{samples, groups, channels}, taps, places}));
  patches = inOrder(
      patches, {{1, 0}, dimsBetween(3 + count, 3 + (2 * count)), orderInRow(2, channels, windows)});
  return reshapeTo(patches, {groups, samples * numel(places), channels * numel(taps)});
}

/// Convolution as a matmul with one row per output position, and channels last in both its operand
/// and its result. Fusion keeps that layout in memory, so a patch is a few contiguous runs.
static Expr convolveDense(Expr input, Expr weight, const Windows &windows, const SymInt &groups) {
  std::int64_t count = std::ssize(windows);
  SymInt samples = numel(withoutLast(input.shape(), count + 1));
  SymInt filters = floorDiv(weight.size(0), groups);
  Expr rows = patchRows(input, windows, groups, weight.size(1));
  weight = inOrder(weight, {{0}, orderInRow(1, weight.size(1), windows)});
  Expr product =
      primMatmul(rows, permute(reshapeTo(weight, {groups, filters, rows.size(2)}), {0, 2, 1}));
  product = reshapeTo(permute(product, {1, 0, 2}),
                      joinShapes({{samples}, placesOf(windows), {groups * filters}}));
  return inOrder(product, {{0, count + 1}, dimsBetween(1, count + 1)});
}

static bool isDepthwise(Expr weight, const SymInt &groups) {
  return weight.size(1) == 1 && groups != 1;
}

static Expr decomposePrimConvolution(Expr input, Expr weight, const Shape &stride,
                                     const Shape &padding, const Shape &dilation,
                                     const SymInt &groups, const Shape &places) {
  Windows windows = placedWindows(input, weight, stride, padding, dilation, places);
  return asResult(isDepthwise(weight, groups) ? convolveDepthwise(input, weight, windows, groups)
                                              : convolveDense(input, weight, windows, groups));
}

/// The result has a batch, even if `input` has none.
static Expr convolveAt(Expr input, Expr weight, const Windows &windows, const SymInt &groups) {
  auto each = [&](SymInt Window::*part) {
    auto parts = llvm::map_range(windows, std::mem_fn(part));
    return Shape(parts.begin(), parts.end());
  };
  return primConvolution(input.rank() < weight.rank() ? unsqueeze(input, 0) : input, weight,
                         each(&Window::stride), each(&Window::padding), each(&Window::dilation),
                         groups, placesOf(windows));
}

/// `padding` is a list of sizes, or the string "same" or "valid".
static Expr convolve(Expr input, Expr weight, Expr bias, const Shape &stride, const auto &padding,
                     const Shape &dilation, const SymInt &groups) {
  Windows windows = kernelWindows(input, weight, stride, padding, dilation);
  return addBias(asResult(convolveAt(input, weight, windows, groups)), bias, windows);
}

/// The results of a transposed convolution whose positions are equal modulo the stride, a phase,
/// are an ordinary convolution with every stride-th tap, reversed. Gives the windows of those over
/// `size` results, if all phases have as many taps.
static std::optional<Windows> windowsOfPhases(Windows windows, const Shape &size) {
  for (auto [window, length] : llvm::zip_equal(windows, size)) {
    SymInt taps = floorDiv(window.taps, window.stride),
           skipped = floorDiv(window.padding, window.stride);
    SymInt padding = (taps - 1) * window.dilation - skipped;
    if (!window.stride.isConstant() || taps * window.stride != window.taps ||
        (window.stride != 1 && window.dilation != 1) || !ge(padding, 0).isTrue())
      return std::nullopt;
    window = {taps, 1, padding, window.dilation,
              ceilDiv(length + window.padding, window.stride) - skipped};
  }
  return windows;
}

/// One convolution has the filters of all phases, and their results are then interleaved.
static Expr convolvePhases(Expr input, Expr weight, const Windows &windows, const Windows &phases,
                           const SymInt &groups) {
  std::int64_t count = std::ssize(windows);
  SymInt depth = floorDiv(weight.size(0), groups), filters = weight.size(1);
  Shape split{groups, depth, filters}, strides, interleaved;
  Dims ofTaps, ofPhases, pairs;
  for (std::int64_t dim : llvm::seq(count)) {
    split.insert(split.end(), {phases[dim].taps, windows[dim].stride});
    strides.push_back(windows[dim].stride);
    interleaved.push_back(phases[dim].places * windows[dim].stride);
    ofTaps.push_back(3 + (2 * dim));
    ofPhases.push_back(4 + (2 * dim));
    pairs.insert(pairs.end(), {1 + dim, 2 + count + dim});
  }
  weight = inOrder(flip(view(weight, split), ofTaps), {{0}, ofPhases, {2, 1}, ofTaps});
  weight = view(weight, joinShapes({{groups * numel(strides) * filters, depth}, tapsOf(phases)}));
  Expr sums = convolveAt(input, weight, phases, groups);
  if (numel(strides) == 1)
    return asResult(sums);

  SymInt samples = sums.size(0);
  sums = view(movedim(sums, 1, -1),
              joinShapes({{samples}, placesOf(phases), {groups}, strides, {filters}}));
  sums = view(inOrder(sums, {{0}, pairs, {1 + count, 2 + (2 * count)}}),
              joinShapes({{samples}, interleaved, {groups * filters}}));
  std::vector<Expr> positions =
      indicesOf(joinShapes({{samples}, lastSizes(inferred().shape, count), {groups * filters}}));
  for (auto [position, window] : llvm::zip(llvm::drop_begin(positions), windows))
    position = position + mod(window.padding, window.stride);
  return asResult(movedim(primGather(sums, positions), -1, 1));
}

/// In general, each element of `input` produces a patch, and overlapping patches are summed.
/// Convolving a zero-dilated input instead would multiply mostly zeros.
static Expr convolveTransposed(Expr input, Expr weight, Expr bias, const Shape &stride,
                               const Shape &padding, const Shape &dilation, const SymInt &groups) {
  Windows windows = transposedWindows(input, weight, stride, padding, dilation);
  std::int64_t count = std::ssize(windows);
  Shape batch = withoutLast(input.shape(), count + 1), size = lastSizes(inferred().shape, count);
  // Few patches stay in the cache, and summing those rounds as eager does for small images.
  constexpr std::int64_t maxCachedElements = 32 << 10;
  bool arePatchesFew =
      le(numel(batch) * numel(placesOf(windows)) * groups * weight.size(1) * numel(tapsOf(windows)),
         maxCachedElements)
          .isTrue();
  if (std::optional<Windows> phases = windowsOfPhases(windows, size); phases && !arePatchesFew)
    return addBias(convolvePhases(input, weight, windows, *phases, groups), bias, windows);
  SymInt depth = floorDiv(weight.size(0), groups);
  Expr filters =
      permute(view(weight, {groups, depth, weight.size(1) * numel(tapsOf(windows))}), {0, 2, 1});
  Expr elements = view(input, joinShapes({batch, {groups, depth, numel(placesOf(windows))}}));
  Expr patches = depth == 1 ? widen(filters) * widen(elements) : primMatmul(filters, elements);
  return addBias(sumPatches(patches, windows, size), bias, windows);
}

static Expr decomposeConvolution(Expr input, Expr weight, Expr bias, const Shape &stride,
                                 const Shape &padding, const Shape &dilation, bool transposed,
                                 const Shape &, const SymInt &groups) {
  return transposed ? convolveTransposed(input, weight, bias, stride, padding, dilation, groups)
                    : convolve(input, weight, bias, stride, padding, dilation, groups);
}

/// The weight gradient: for each element of `weight`, the sum over samples and window positions of
/// the `image` element under it times `atPlaces`.
static Expr correlate(Expr image, Expr atPlaces, Expr weight, const Windows &windows,
                      const SymInt &groups) {
  std::int64_t count = std::ssize(windows);
  SymInt samples = image.size(0), filters = floorDiv(weight.size(0), groups);
  Shape taps = tapsOf(windows), places = placesOf(windows);
  if (isDepthwise(weight, groups)) {
    Expr patches =
        reshapeTo(patchesOf(image, windows), joinShapes({{samples, groups, 1}, taps, places}));
    atPlaces =
        reshapeTo(atPlaces, joinShapes({{samples, groups, filters}, Shape(count, 1), places}));
    Dims summed = dimsBetween(3 + count, 3 + (2 * count));
    summed.push_back(0);
    return reshapeTo(sumOver(widen(patches) * widen(atPlaces), summed), weight.shape());
  }
  Expr rows = patchRows(image, windows, groups, weight.size(1));
  Expr columns =
      permute(reshapeTo(atPlaces, {samples, groups, filters, numel(places)}), {1, 2, 0, 3});
  Expr product = primMatmul(reshapeTo(columns, {groups, filters, rows.size(1)}), rows);
  Dims order = orderInRow(1, weight.size(1), windows), back(order.size() + 1);
  Shape sizes{weight.size(0)};
  for (std::int64_t dim : order) {
    back[dim] = std::ssize(sizes);
    sizes.push_back(weight.size(dim));
  }
  return permute(reshapeTo(product, sizes), back);
}

/// A convolution and its transpose give each other's gradients.
static std::array<Expr, 3> decomposeConvolutionBackward(Expr gradOutput, Expr input, Expr weight,
                                                        const std::optional<Shape> &,
                                                        const Shape &stride, const Shape &padding,
                                                        const Shape &dilation, bool transposed,
                                                        const Shape &, const SymInt &groups,
                                                        const std::vector<bool> &) {
  auto [image, atPlaces] = transposed ? std::pair(gradOutput, input) : std::pair(input, gradOutput);
  Windows windows = transposedWindows(atPlaces, weight, stride, padding, dilation);
  Dims others = allDims(gradOutput.rank());
  std::erase(others, 1);
  return {transposed
              ? convolveAt(gradOutput, weight, windows, groups)
              : convolveTransposed(gradOutput, weight, {}, stride, padding, dilation, groups),
          correlate(image, atPlaces, weight, windows, groups),
          asResult(sumOver(widen(gradOutput), others), 2)};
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

static Expr decomposeTunedConvolution(Expr input, Expr weight, Expr bias, const Shape &stride,
                                      const Shape &padding, const Shape &dilation, bool transposed,
                                      const Shape &outputPadding, const SymInt &groups,
                                      std::optional<bool>, std::optional<bool>, std::optional<bool>,
                                      std::optional<bool>) {
  return convolution(input, weight, bias, stride, padding, dilation, transposed, outputPadding,
                     groups);
}

} // namespace atenc::aten
