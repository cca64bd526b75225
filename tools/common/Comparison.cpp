#include "tools/common/Comparison.h"

#include "runtime/base/Error.h"
#include "runtime/base/InputFile.h"
#include "tools/common/Elements.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace atenc::tools {
namespace {

/// The rounding error to expect from a model that computes in one dtype.
struct Noise {
  /// As a fraction of the element, and of the tensor's scale (see `scaleOf`).
  double relative = 0, ofScale = 0;
  /// Smaller values may have underflowed.
  double floor = 0;
};

Noise noiseOf(DType dtype) {
  switch (realDType(dtype)) {
  case DType::F64:
    return {1e-7, 1e-9, std::numeric_limits<double>::min()};
  case DType::F32:
    return {1e-3, 1e-4, std::numeric_limits<float>::min()};
  case DType::F16:
    return {1e-2, 1e-2, 0x1p-24};
  case DType::BF16:
    return {5e-2, 5e-2, std::numeric_limits<float>::min()};
  default:
    return {};
  }
}

/// The upper quartile of the magnitudes. Zeros are left out, and so is the largest magnitude, since
/// a mask may have filled most of the tensor with a value such as -1e9.
double scaleOf(const Elements &elements) {
  std::vector<double> magnitudes;
  for (std::int64_t i = 0; i < elements.size(); ++i)
    if (double value = std::abs(elements.real(i)); value > 0 && std::isfinite(value))
      magnitudes.push_back(value);
  if (magnitudes.empty())
    return 0;
  std::erase(magnitudes, std::ranges::max(magnitudes));
  if (magnitudes.empty())
    return 0;
  auto quartile = magnitudes.begin() + (std::ssize(magnitudes) * 3 / 4);
  std::ranges::nth_element(magnitudes, quartile);
  return *quartile;
}

/// Infinite where only one is NaN, or where either is infinite and they differ.
double errorBetween(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : INFINITY;
}

} // namespace

double compareOutput(const std::string &name, const Tensor &actual, const Tensor &expected,
                     const Tolerance &tolerance) {
  if (actual.shape() != expected.shape() ||
      isComplex(actual.dtype()) != isComplex(expected.dtype()))
    fail(StatusCode::CheckFailed, "expects ", name, " to be ", typeOf(expected), ", but it is ",
         typeOf(actual));
  bool isExact = !isFloat(realDType(actual.dtype()));
  Elements got(actual), wanted(runtime::withContext(concat("the expected ", name), [&] {
    return isExact ? convert(expected, actual.dtype()) : expected;
  }));
  Noise noise =
      std::ranges::max(noiseOf(actual.dtype()), noiseOf(expected.dtype()), {}, &Noise::relative);
  double relative = tolerance.relative.value_or(noise.relative);
  double absolute = tolerance.absolute ? *tolerance.absolute
                    : isExact          ? 0
                                       : std::max(noise.ofScale * scaleOf(wanted), noise.floor);

  std::int64_t mismatches = 0, worst = 0;
  double largest = 0, worstError = -1;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    double error = errorBetween(got.real(i), wanted.real(i));
    largest = std::max(largest, error);
    bool differs =
        isExact ? got.integer(i) != wanted.integer(i)
                : std::isinf(error) || error > absolute + (relative * std::abs(wanted.real(i)));
    mismatches += differs;
    if (differs && error > worstError) {
      worstError = error;
      worst = i;
    }
  }
  if (mismatches)
    fail(StatusCode::CheckFailed, name, " differs in ", mismatches, " of ", got.size(),
         " elements; the largest error is ", worstError, " at ", got.indexOf(worst), ": expects ",
         wanted.text(worst), ", but it is ", got.text(worst),
         isExact ? "" : concat(" (--rtol ", relative, ", --atol ", absolute, ")"));
  return largest;
}

} // namespace atenc::tools
