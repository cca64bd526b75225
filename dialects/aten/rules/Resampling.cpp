#include "dialects/aten/rules/Resampling.h"

#include <cmath>

using namespace mlir;

namespace atenc::aten {

/// floor(size * factor), as f64 computes it.
static SymInt scaledSize(const SymInt &size, double factor) {
  constexpr double limit = 1 << 24;
  require(factor > 0 && factor < limit, "cannot scale a size by ", factor);
  if (std::optional<int64_t> constant = size.constant())
    return static_cast<int64_t>(static_cast<double>(*constant) * factor);
  // Integer arithmetic gives the same only where the product in f64 is exact. Otherwise its
  // rounding decides, so the formula computes it: 10 * 0.7 gives 7, but 90 * 0.7 gives 62.
  constexpr int64_t denominator = 1 << 10;
  double numerator = factor * denominator;
  if (numerator != std::floor(numerator))
    return dataDependentSize();
  return floorDiv(size * static_cast<int64_t>(numerator), denominator);
}

Shape resizedShape(const Expr &input, int64_t count, const std::optional<Shape> &size,
                   const std::optional<std::vector<double>> &factors) {
  if (input.dtype() != DType::U8)
    expectDType(input, DTypes::Float);
  expectRank(input, count + 2);
  expectImage(input, count);
  require(size.has_value() != factors.has_value(),
          "expects exactly one of 'output_size' and 'scale_factors'");
  int64_t given = size ? std::ssize(*size) : std::ssize(*factors);
  require(given == count, "expects ", count, " sizes or factors, but has ", given);
  Shape shape = withoutLast(input.shape(), count);
  for (int64_t dim : llvm::seq(count)) {
    shape.push_back(size ? (*size)[dim] : scaledSize(input.size(dim + 2), (*factors)[dim]));
    require(gt(shape.back(), 0), "cannot resize to size ", shape.back());
  }
  return shape;
}

Shape sampledShape(const Expr &input, const Expr &grid, int64_t interpolation, int64_t padding) {
  expectRank(input, 4, 5);
  expectRank(grid, input.rank());
  int64_t count = input.rank() - 2;
  require(sameShape({grid.size(0), grid.size(-1)}, {input.size(0), count}), "expects ", grid,
          " to hold ", count, "-d points for ", input.size(0), " images, but it has shape ",
          grid.shape());
  require(gt(numel(lastSizes(input.shape(), count)), 0), "expects elements to sample, but ", input,
          " has shape ", input.shape());
  require(interpolation >= 0 && interpolation <= (count == 2 ? 2 : 1), "has no interpolation mode ",
          interpolation, " in ", count, " dimensions");
  require(padding >= 0 && padding <= 2, "has no padding mode ", padding);
  return joinShapes(
      {withoutLast(input.shape(), count), lastSizes(withoutLast(grid.shape(), 1), count)});
}

Shape affineGridShape(const Expr &theta, const Shape &size) {
  int64_t count = std::ssize(size) - 2;
  require(count == 2 || count == 3, "expects 'size' to have 4 or 5 values, but it is ", size);
  Shape expected{size[0], count, count + 1};
  require(sameShape(theta.shape(), expected), "expects ", theta, " to have shape ", expected,
          ", but it has ", theta.shape());
  return joinShapes({{size[0]}, lastSizes(size, count), {count}});
}

} // namespace atenc::aten
