#include "dialects/aten/rules/Resampling.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"
#include "passes/formulas/ResizedAxis.h"
#include "passes/formulas/Taps.h"

#include "dialects/aten/ops/Resampling.formulas.inc"

#include <cmath>

namespace atenc::aten {
namespace {

using Factor = std::optional<double>;

/// An element that an interpolation reads along one dimension, and its share of the result.
struct Tap {
  Expr position, weight;
};
using Taps = std::vector<Tap>;

} // namespace

/// Keys' cubic kernel at a distance that is not negative.
static Expr cubicInner(Expr distance, double a) {
  return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
}
static Expr cubicOuter(Expr distance, double a) {
  return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

/// The taps around a point that lies `fraction` of the way from `base` to the next element.
static Taps tapsAround(Expr base, Expr fraction, bool isCubic) {
  if (!isCubic)
    return {{base, 1 - fraction}, {base + 1, fraction}};
  constexpr double a = -0.75;
  return {{base - 1, cubicOuter(fraction + 1, a)},
          {base, cubicInner(fraction, a)},
          {base + 1, cubicInner(1 - fraction, a)},
          {base + 2, cubicOuter(2 - fraction, a)}};
}

static Expr weightedSum(const Taps &taps, llvm::function_ref<Expr(Expr position)> read) {
  Expr total;
  for (const Tap &tap : taps) {
    Expr term = read(tap.position) * tap.weight;
    total = total ? total + term : term;
  }
  return total;
}

/// `positions` must broadcast along the dimension that it indexes.
static Expr readAlong(Expr image, std::int64_t dim, Expr positions, Expr fill = {}) {
  std::vector<Expr> indices = indicesOf(image.shape());
  indices[dim] = positions;
  return primGather(image, indices, {}, fill);
}

static Expr along(Expr vector, Expr image, const ResizedAxis &axis) {
  return reshapeTo(vector, withSize(Shape(image.rank(), 1), axis.dim, axis.to));
}

/// Eager filters u8 images in fixed point. Returns its scale: the largest power of two, up to 2 **
/// 22, that keeps every weight within 16 bits.
static Expr fixedPointOne(Expr weights) {
  Expr largest = reshapeTo(primReduce(weights, allDims(weights.rank()), "max"), {});
  Expr powers = bitwiseLeftShift(2, iota(22));
  Expr fitting = where(largest * powers + 0.5 < 1 << 15, powers, 1);
  return reshapeTo(primReduce(fitting, {0}, "max"), {});
}

static Expr toFixedPoint(Expr weight, Expr one) {
  return castTo(weight * one + where(weight < 0, -0.5, 0.5), DType::I64);
}

static Expr roundToByte(Expr total, Expr one) {
  return castTo(clamp(div(2 * total + one, 2 * one, "floor"), 0, 255), DType::U8);
}

static Expr interpolateBytes(Expr image, const ResizedAxis &axis, Taps taps) {
  // Taps that are clamped to the same border element are merged before their weights are rounded.
  Expr largest = taps.front().weight;
  for (auto [tap, next] : llvm::zip(taps, llvm::drop_begin(taps))) {
    Expr meet = eq(tap.position, next.position);
    next.weight = next.weight + where(meet, tap.weight, 0);
    tap.weight = where(meet, 0, tap.weight);
    largest = maximum(largest, next.weight);
  }
  Expr one = fixedPointOne(largest);
  for (Tap &tap : taps)
    tap.weight = toFixedPoint(tap.weight, one);
  return roundToByte(
      weightedSum(taps, [&](Expr position) { return readAlong(image, axis.dim, position); }), one);
}

static Expr interpolate(Expr image, const ResizedAxis &axis, bool isCubic) {
  Expr coordinates = isCubic ? axis.coordinates() : maximum(axis.coordinates(), 0);
  // Eager ignores the factor along a dimension that keeps its size, except in cubic
  // interpolation of floats.
  bool isBytes = image.dtype() == DType::U8;
  SymInt isKept = !isCubic || isBytes ? eq(axis.from, axis.to) : SymInt(0);
  if (!isKept.isFalse())
    coordinates = where(castTo(isKept, DType::Bool), iota(axis.to), coordinates);
  coordinates = along(coordinates, image, axis);
  Expr base = minimum(castTo(floor(coordinates), DType::I64), axis.from - 1);
  Taps taps = tapsAround(base, minimum(coordinates - base, 1), isCubic);
  // If the size is kept, both linear taps read one element, so that a NaN does not spread.
  if (!isCubic && !isKept.isFalse())
    taps.back().position = base + (1 - isKept);
  for (Tap &tap : taps)
    tap.position = clamp(tap.position, 0, axis.from - 1);
  if (isBytes)
    return interpolateBytes(image, axis, taps);
  return weightedSum(taps,
                     [&](Expr position) { return widen(readAlong(image, axis.dim, position)); });
}

/// When downsampling, this filter widens with the spacing, so that every input element contributes.
static Expr interpolateAntialiased(Expr image, const ResizedAxis &axis, bool isCubic) {
  if (axis.from == axis.to)
    return image;
  std::int64_t radius = isCubic ? 2 : 1;
  SymInt widest = axis.alignsCorners ? ceilDiv(axis.from, max(axis.to - 1, 1))
                                     : ceilDiv(axis.from, max(axis.to, 1));
  Expr width = maximum(axis.spacing(), 1);
  Expr centers = along(axis.centers(), image, axis);
  // The taps get a new first dimension.
  Expr positions = maximum(castTo(centers - width * radius + 0.5, DType::I64), 0) +
                   iota(2 * radius * widest + 1, 0, image.rank() + 1);
  Expr distance = abs((positions - centers + 0.5) / width);
  Expr weights = isCubic
                     ? where(distance < 1, cubicInner(distance, -0.5), cubicOuter(distance, -0.5))
                     : 1 - distance;
  Expr isSeen = (distance < radius) & (positions < axis.from);
  weights = where(isSeen, weights, 0);
  Expr seen = readAlong(image, axis.dim, where(isSeen, positions, -1), castTo(0, image.dtype()));
  weights = weights / sumOver(weights, {0});
  Shape shape = withSize(image.shape(), axis.dim, axis.to);
  if (image.dtype() != DType::U8)
    return reshapeTo(sumOver(widen(seen) * weights, {0}), shape);
  Expr one = fixedPointOne(weights);
  return reshapeTo(roundToByte(sumOver(seen * toFixedPoint(weights, one), {0}), one), shape);
}

/// Every filter is separable. `factors` has one for each spatial dimension.
static Expr resize(Expr image, int filter, bool alignCorners, llvm::ArrayRef<Factor> factors) {
  bool isNearest = filter == Nearest || filter == NearestExact;
  bool filtersBytes = !isNearest && image.dtype() == DType::U8 && image.rank() == 4;
  require(isNearest || filtersBytes || isFloat(image.dtype()),
          "expects floats, or a 2-d image of bytes, but has ", image.dtype());
  DType dtype = image.dtype() == DType::F64 || filtersBytes ? DType::F64 : DType::F32;
  const Shape &shape = inferred().shape;
  SymInt isSmall2d = shape.size() == 4 ? le(shape[2] + shape[3], 128) : SymInt(0);
  // The last dimension is gathered element by element, so it goes when the image is smallest. Bytes
  // are rounded after each step, and must keep eager's order.
  Dims order = dimsBetween(2, image.rank());
  bool shrinks = lt(numel(withoutLast(shape, 1)), numel(withoutLast(image.shape(), 1))).isTrue();
  if (!shrinks || filtersBytes)
    std::ranges::reverse(order);
  for (std::int64_t dim : order) {
    ResizedAxis axis{dim, image.size(dim), shape[dim], factors[dim - 2], alignCorners, dtype};
    if (isNearest)
      image = readAlong(image, dim,
                        along(axis.nearestPositions(filter != Nearest, isSmall2d), image, axis));
    else if (filter == Linear || filter == Cubic)
      image = interpolate(image, axis, filter == Cubic);
    else
      image = interpolateAntialiased(image, axis, filter == AntialiasedCubic);
  }
  return image;
}

template <int filter>
static Expr decomposeUpsample(Expr self, const Shape &, bool alignCorners, Factor scales,
                              Factor scalesD, Factor scalesH, Factor scalesW) {
  std::array factors{scalesD, scalesH, scales ? scales : scalesW};
  return resize(self, filter, alignCorners, llvm::ArrayRef(factors).take_back(self.rank() - 2));
}

template <int filter>
static Expr decomposeUpsampleVec(Expr input, const std::optional<Shape> &, bool alignCorners,
                                 const std::optional<std::vector<double>> &scaleFactors) {
  std::vector<Factor> factors(input.rank() - 2);
  if (scaleFactors)
    factors.assign(scaleFactors->begin(), scaleFactors->end());
  for (auto [dim, factor] : llvm::enumerate(factors))
    if (const SymInt &size = inferred().shape[dim + 2];
        llvm::is_contained(inferred().symbols, size))
      primBind(
          castTo(toCopy(input.size(dim + 2), DType::F64, hostDevice.str()) * *factor, DType::I64),
          size);
  return resize(input, filter, alignCorners, factors);
}

/// Moves a coordinate into the image, unless the padding is zeros. NaN becomes 0.
static Expr bringInside(Expr coordinate, const SymInt &size, GridPadding padding,
                        bool alignCorners) {
  if (padding == GridPadding::Zeros)
    return coordinate;
  if (padding == GridPadding::Reflection) {
    double edge = alignCorners ? 0 : -0.5;
    SymInt period = max(2 * (alignCorners ? size - 1 : size), 1);
    Expr phase = fmod(abs(coordinate - edge), period);
    coordinate = minimum(phase, period - phase) + edge;
  }
  return where(coordinate > 0, minimum(coordinate, size - 1), 0);
}

static Taps gridTaps(Expr normalized, const SymInt &size, GridInterpolation interpolation,
                     GridPadding padding, bool alignCorners) {
  Expr half = castTo(alignCorners ? size - 1 : size, normalized.dtype()) * 0.5;
  Expr coordinate = alignCorners ? (normalized + 1) * half : (normalized + 1) * half - 0.5;
  bool isCubic = interpolation == GridInterpolation::Cubic;
  if (!isCubic)
    coordinate = bringInside(coordinate, size, padding, alignCorners);
  Taps taps = interpolation == GridInterpolation::Nearest
                  ? Taps{{round(coordinate), 1}}
                  : tapsAround(floor(coordinate), coordinate - floor(coordinate), isCubic);
  for (Tap &tap : taps) {
    Expr point = isCubic ? bringInside(tap.position, size, padding, alignCorners) : tap.position;
    // Converting NaN or a huge float could give any integer.
    tap.position = castTo(where((point >= 0) & (point < size), point, -1), DType::I64);
  }
  return taps;
}

/// Interpolates along each of `axes`, after the dimensions that `indices` has fixed.
static Expr sample(Expr image, llvm::ArrayRef<Taps> axes, const std::vector<Expr> &indices) {
  if (axes.empty())
    return widen(primGather(image, indices, {}, castTo(0, image.dtype())));
  return weightedSum(axes.front(), [&](Expr position) {
    std::vector<Expr> longer = indices;
    longer.push_back(position);
    return sample(image, axes.drop_front(), longer);
  });
}

static Expr decomposeGridSampler(Expr input, Expr grid, std::int64_t interpolationMode,
                                 std::int64_t paddingMode, bool alignCorners) {
  std::vector<Taps> axes;
  for (std::int64_t dim : dimsBetween(2, input.rank())) {
    // A point lists its coordinates from the last dimension to the first.
    Expr normalized =
        view(select(grid, -1, input.rank() - 1 - dim), withSize(inferred().shape, 1, 1));
    axes.push_back(gridTaps(widen(normalized), input.size(dim),
                            static_cast<GridInterpolation>(interpolationMode),
                            static_cast<GridPadding>(paddingMode), alignCorners));
  }
  return sample(input, axes,
                {iota(input.size(0), 0, input.rank()), iota(input.size(1), 1, input.rank())});
}

static Expr decomposeAffineGrid(Expr theta, const Shape &size, bool alignCorners) {
  std::int64_t count = std::ssize(size) - 2;
  auto column = [&](std::int64_t which) {
    return widen(view(select(theta, 2, which), joinShapes({{size[0]}, Shape(count, 1), {count}})));
  };
  Expr points = column(count);
  for (std::int64_t dim : llvm::seq(count)) {
    const SymInt &length = size[dim + 2];
    Expr centered = castTo(2 * iota(length, dim, count + 1) - (length - 1), points.dtype());
    points =
        points + centered / max(alignCorners ? length - 1 : length, 1) * column(count - 1 - dim);
  }
  return points;
}

} // namespace atenc::aten
