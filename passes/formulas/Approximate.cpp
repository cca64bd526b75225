#include "passes/formulas/Approximate.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace atenc::aten {

/// The coefficients up to the first two in a row that are below `precision` times the largest.
static std::vector<double> chebyshevSeries(llvm::function_ref<Real(Real)> function,
                                           double precision) {
  constexpr int nodes = 64;
  auto angle = [](int node) { return std::numbers::pi_v<Real> * (node + 0.5L) / nodes; };
  std::array<Real, nodes> values{};
  for (int node = 0; node < nodes; ++node)
    values[node] = function(std::cos(angle(node)));

  std::vector<double> series;
  double largest = 0;
  for (int degree = 0, negligible = 0; degree < nodes && negligible < 2; ++degree) {
    Real sum = 0;
    for (int node = 0; node < nodes; ++node)
      sum += values[node] * std::cos(degree * angle(node));
    series.push_back(static_cast<double>(sum * (degree ? 2 : 1) / nodes));
    largest = std::max(largest, std::abs(series.back()));
    negligible = std::abs(series.back()) < precision * largest ? negligible + 1 : 0;
  }
  series.resize(series.size() - 2);
  return series;
}

Expr approximate(const Expr &x, Real low, Real high, llvm::function_ref<Real(Real)> function) {
  Real middle = (low + high) / 2, radius = (high - low) / 2;
  std::vector<double> series =
      chebyshevSeries([&](Real t) { return function(middle + (radius * t)); },
                      (x.dtype() == DType::F64 ? DBL_EPSILON : FLT_EPSILON) / 8);
  // Clenshaw's recurrence.
  Expr t = (x - static_cast<double>(middle)) * static_cast<double>(1 / radius), twice = t + t;
  Expr next = castTo(0, x.dtype()), afterNext = next;
  for (double coefficient : llvm::reverse(llvm::drop_begin(series)))
    afterNext = std::exchange(next, twice * next - afterNext + coefficient);
  return t * next - afterNext + series.front();
}

Expr polynomial(const Expr &x, int terms, llvm::function_ref<double(int)> coefficient) {
  Expr sum = castTo(coefficient(terms - 1), x.dtype());
  for (int degree = terms - 2; degree >= 0; --degree)
    sum = sum * x + coefficient(degree);
  return sum;
}

} // namespace atenc::aten
