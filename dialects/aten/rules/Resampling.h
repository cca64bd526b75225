#pragma once

#include "dialects/aten/rules/Window.h"

namespace atenc::aten {

/// How an upsampling op weighs the elements that it reads.
enum Filter { Nearest, NearestExact, Linear, Cubic, AntialiasedLinear, AntialiasedCubic };

/// Exactly one of `size` and `factors` must be given.
Shape resizedShape(const Expr &input, std::int64_t count, const std::optional<Shape> &size,
                   const std::optional<std::vector<double>> &factors);

/// The modes of `grid_sampler`, numbered as in ATen.
enum class GridInterpolation { Linear, Nearest, Cubic };
enum class GridPadding { Zeros, Border, Reflection };

Shape sampledShape(const Expr &input, const Expr &grid, std::int64_t interpolation,
                   std::int64_t padding);
Shape affineGridShape(const Expr &theta, const Shape &size);

} // namespace atenc::aten
