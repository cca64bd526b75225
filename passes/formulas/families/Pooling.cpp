#include "dialects/aten/rules/Pooling.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/Taps.h"

#include "dialects/aten/ops/Pooling.formulas.inc"

namespace atenc::aten {

using Positions = std::vector<Expr>;

/// The tap dimensions in the tensor that `gatherLast(self, positions)` gives.
static Dims tapDims(Expr self, const Positions &positions) {
  return dimsBetween(self.rank() - std::ssize(positions), self.rank());
}

/// The maximum of each window, and its row-major index in the channel. Ties give the first index,
/// but NaNs give the last.
static std::array<Expr, 2> findMaxima(Expr self, const Positions &positions, Expr isTap = {}) {
  Dims taps = tapDims(self, positions);
  Expr seen = widen(gatherLast(self, positions, lowestOf(self.dtype()), isTap));
  Expr largest = maxOver(seen, taps);

  Expr flat = 0;
  Expr isHit = isTap ? eq(seen, largest) & isTap : eq(seen, largest);
  for (auto [position, dim] : llvm::zip_equal(positions, taps)) {
    flat = flat * self.size(dim) + position;
    isHit = isHit & (position >= 0) & (position < self.size(dim));
  }
  // One min-reduction finds both: a NaN enters as ~index, which is negative and least for the last.
  Expr best = minOver(where(isNan(seen), ~flat, where(isHit, flat, countOver(self, taps))), taps);
  return {asResult(largest), asResult(where(best < 0, ~best, best))};
}

template <int count>
static std::array<Expr, 2> decomposeMaxPoolWithIndices(Expr self, const Shape &kernelSize,
                                                       const Shape &stride, const Shape &padding,
                                                       const Shape &dilation, bool ceilMode) {
  Windows windows = poolingWindows(self, count, kernelSize, stride, padding, dilation, ceilMode);
  return findMaxima(self, tapPositions(windows));
}

template <int count>
static Expr decomposeMaxPool(Expr self, const Shape &kernelSize, const Shape &stride,
                             const Shape &padding, const Shape &dilation, bool ceilMode) {
  return decomposeMaxPoolWithIndices<count>(self, kernelSize, stride, padding, dilation,
                                            ceilMode)[0];
}

static Expr sumWindows(Expr self, const Positions &positions) {
  return asResult(sumOver(widen(gatherLast(self, positions, 0)), tapDims(self, positions)));
}

/// The number of elements that each window covers. Any overhang past the padding never counts.
static Expr coverageOf(Expr self, const Windows &windows, bool ceilMode, bool countsPadding) {
  std::int64_t count = std::ssize(windows);
  SymInt constant = 1;
  Expr varying;
  for (std::int64_t dim : llvm::seq(count)) {
    const Window &window = windows[dim];
    if (!ceilMode && (countsPadding || window.padding == 0)) {
      constant *= window.taps;
      continue;
    }
    SymInt margin = countsPadding ? window.padding : 0;
    Expr start = iota(window.places, dim, count) * window.stride - window.padding;
    Expr length =
        minimum(start + window.taps, self.size(dim - count) + margin) - maximum(start, -margin);
    varying = varying ? varying * length : length;
  }
  return varying ? varying * constant : constant;
}

template <int count>
static Expr decomposeAvgPool(Expr self, const Shape &kernelSize, const Shape &stride,
                             const Shape &padding, bool ceilMode, bool countIncludePad,
                             std::optional<std::int64_t> divisorOverride) {
  Windows windows = poolingWindows(self, count, kernelSize, stride, padding, {1}, ceilMode);
  Expr total = sumWindows(self, tapPositions(windows));
  Expr divisor =
      divisorOverride ? *divisorOverride : coverageOf(self, windows, ceilMode, countIncludePad);
  return isFloat(self.dtype()) ? total / divisor : div(total, divisor, "trunc");
}

namespace {

/// Window `p` of `n` over `size` elements is [floor(p * size / n), ceil((p + 1) * size / n)).
struct AdaptiveWindows {
  Positions positions;
  /// False for the taps that a shorter window lacks. Null if all windows are as long.
  Expr isTap;
  /// The number of elements in each window.
  Expr coverage = 1;
};

} // namespace

static AdaptiveWindows adaptiveWindows(Expr self, const Shape &outputSize) {
  std::int64_t count = std::ssize(outputSize);
  AdaptiveWindows windows;
  for (std::int64_t dim : llvm::seq(count)) {
    SymInt size = self.size(dim - count);
    SymInt places = max(outputSize[dim], 1);
    Expr place = iota(outputSize[dim], dim, count);
    Expr length = floorDiv(size, places);
    if (mod(size, places) == 0) {
      windows.positions.push_back(place * length + iota(floorDiv(size, places), dim, 2 * count));
    } else {
      Expr start = div(place * size, places, "floor");
      length = div(place * size + (size + places - 1), places, "floor") - start;
      Expr tap = iota(ceilDiv(size, places) + 1, dim, 2 * count);
      windows.positions.push_back(start + tap);
      windows.isTap = windows.isTap ? windows.isTap & (tap < length) : tap < length;
    }
    windows.coverage = windows.coverage * length;
  }
  return windows;
}

static Expr decomposeAdaptiveAvgPool(Expr self, const Shape &outputSize) {
  if (numel(outputSize) == 1)
    return meanOver(widen(self), dimsBetween(self.rank() - std::ssize(outputSize), self.rank()));
  // One dimension at a time, so that all but the last sum whole rows of the image.
  Expr sums = widen(self);
  for (auto [position, places] : llvm::enumerate(outputSize)) {
    std::int64_t dim = self.rank() - std::ssize(outputSize) + static_cast<std::int64_t>(position);
    Dims order = allDims(self.rank());
    std::swap(order[dim], order.back());
    sums = permute(sums, order);
    AdaptiveWindows windows = adaptiveWindows(sums, {places});
    Expr taps = gatherLast(sums, windows.positions, 0, windows.isTap);
    sums =
        permute(view(sumOver(taps, {self.rank() - 1}), withSize(sums.shape(), -1, places)), order);
  }
  return sums / adaptiveWindows(self, outputSize).coverage;
}

static std::array<Expr, 2> decomposeAdaptiveMaxPool(Expr self, const Shape &outputSize) {
  require(gt(numel(lastSizes(self.shape(), std::ssize(outputSize))), 0),
          "expects elements to pool, but has shape ", self.shape());
  AdaptiveWindows windows = adaptiveWindows(self, outputSize);
  return findMaxima(self, windows.positions, windows.isTap);
}

static Expr decomposeMaxUnpool(Expr self, Expr indices, const Shape &outputSize,
                               const std::optional<Shape> &, const std::optional<Shape> &) {
  SymInt channels = numel(withoutLast(self.shape(), std::ssize(outputSize)));
  Shape rows{channels, numel(lastSizes(self.shape(), std::ssize(outputSize)))};
  return asResult(primScatter(newZeros(self, {channels, numel(outputSize)}),
                              {iota(channels, 0, 2), reshapeTo(indices, rows)},
                              reshapeTo(self, rows), {}, {},
                              "index {value} is out of bounds for a channel of {bound} elements"));
}

/// Window i starts at trunc((i + u) * gap) - trunc(u * gap) for a channel's sample u, except that
/// the last one ends with the image.
static std::array<Expr, 2> decomposeFractionalMaxPool(Expr self, const Shape &kernelSize,
                                                      const Shape &outputSize, Expr randomSamples) {
  std::int64_t count = std::ssize(outputSize), leading = self.rank() - count;
  Shape shape = inferred().shape;
  llvm::append_range(shape, kernelSize);
  std::vector<Expr> all = indicesOf(shape);
  Expr position = castTo(0, DType::I64), sample = leading == 2 ? all[0] : position;
  for (std::int64_t axis : llvm::seq(count)) {
    // In two dimensions, the sample for the width comes first.
    Expr u = widen(primGather(randomSamples, {sample, all[leading - 1],
                                              castTo(count == 2 ? 1 - axis : axis, DType::I64)}));
    SymInt size = self.size(leading + axis), last = size - kernelSize[axis];
    Expr gap = castTo(last, u.dtype()) / max(outputSize[axis] - 1, 1), window = all[leading + axis];
    Expr start = castTo((window + u) * gap, DType::I64) - castTo(u * gap, DType::I64);
    position = position * size + where(window < outputSize[axis] - 1, start, last) +
               all[self.rank() + axis];
  }
  Expr channels = flatten(self, leading),
       positions = flatten(broadcastTo(position, shape), self.rank());
  std::vector<Expr> indices = indicesOf(positions.shape());
  indices.resize(leading);
  indices.push_back(positions);
  auto [values, taps] =
      maxDim(primGather(channels, indices, {}, {}, "expects 'random_samples' from 0 up to 1"), -1,
             /*keepdim=*/true);
  return {asResult(values), asResult(gather(positions, -1, taps))};
}

} // namespace atenc::aten
