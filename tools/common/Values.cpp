#include "tools/common/Values.h"

#include "runtime/core/Memory.h"
#include "support/Error.h"
#include "tools/common/CommandLine.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace atenc::tools {
namespace {

constexpr double relativeTolerance = 1e-3, absoluteTolerance = 1e-4;

double fromHalf(std::uint16_t bits) {
  int exponent = bits >> 10 & 0x1f, fraction = bits & 0x3ff;
  double magnitude = exponent == 0     ? std::ldexp(fraction, -24)
                     : exponent < 0x1f ? std::ldexp(fraction + 0x400, exponent - 25)
                     : fraction        ? NAN
                                       : INFINITY;
  return bits >> 15 ? -magnitude : magnitude;
}

/// A tensor's elements in row-major order.
class Elements {
public:
  explicit Elements(const Tensor &tensor) : dense_(orThrow(tensor.contiguous())) {}

  std::int64_t integer(std::int64_t i) const {
    switch (dense_.dtype()) {
    case DType::I8:
      return dense_.data<std::int8_t>()[i];
    case DType::I16:
      return dense_.data<std::int16_t>()[i];
    case DType::I32:
      return dense_.data<std::int32_t>()[i];
    case DType::I64:
      return dense_.data<std::int64_t>()[i];
    default:
      return dense_.data<std::uint8_t>()[i];
    }
  }

  double real(std::int64_t i) const {
    switch (dense_.dtype()) {
    case DType::F16:
      return fromHalf(dense_.data<std::uint16_t>()[i]);
    case DType::BF16:
      return std::bit_cast<float>(std::uint32_t{dense_.data<std::uint16_t>()[i]} << 16);
    case DType::F32:
      return dense_.data<float>()[i];
    case DType::F64:
      return dense_.data<double>()[i];
    default:
      return static_cast<double>(integer(i));
    }
  }

  std::string text(std::int64_t i) const {
    if (dense_.dtype() == DType::Bool)
      return integer(i) ? "true" : "false";
    return isFloat(dense_.dtype()) ? concat(real(i)) : concat(integer(i));
  }

private:
  Tensor dense_;
};

std::string typeOf(const Tensor &tensor) {
  return concat(nameOf(tensor.dtype()), runtime::listOf(tensor.shape()));
}

std::string statisticsOf(const Elements &elements, std::int64_t count) {
  std::int64_t lowest = -1, highest = -1, nans = 0;
  double sum = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    double value = elements.real(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    sum += value;
    lowest = lowest < 0 || value < elements.real(lowest) ? i : lowest;
    highest = highest < 0 || value > elements.real(highest) ? i : highest;
  }
  std::string text;
  if (nans < count)
    text = concat("  min ", elements.text(lowest), "  max ", elements.text(highest), "  mean ",
                  sum / static_cast<double>(count - nans));
  return nans ? concat(text, "  nans ", nans) : text;
}

std::string indexOf(std::int64_t position, std::vector<std::int64_t> shape) {
  for (auto size = shape.rbegin(); size != shape.rend(); ++size)
    position /= std::exchange(*size, position % *size);
  return runtime::listOf(shape);
}

/// Infinite where only one is NaN, or where either is infinite and they differ.
double errorBetween(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : INFINITY;
}

double compareTensors(const std::string &name, const Tensor &actual, const Tensor &expected) {
  if (typeOf(actual) != typeOf(expected))
    fail(StatusCode::CheckFailed, "expects ", name, " to be ", typeOf(expected), ", but it is ",
         typeOf(actual));
  Elements got(actual), wanted(expected);
  std::int64_t count = actual.numel(), mismatches = 0, worst = 0;
  double largest = 0, worstError = -1;
  for (std::int64_t i = 0; i < count; ++i) {
    double error = errorBetween(got.real(i), wanted.real(i));
    largest = std::max(largest, error);
    double allowed = absoluteTolerance + relativeTolerance * std::abs(wanted.real(i));
    bool differs = isFloat(actual.dtype()) ? std::isinf(error) || error > allowed
                                           : got.integer(i) != wanted.integer(i);
    mismatches += differs;
    if (differs && error > worstError) {
      worstError = error;
      worst = i;
    }
  }
  if (mismatches)
    fail(StatusCode::CheckFailed, name, " differs in ", mismatches, " of ", count,
         " elements; the largest error is ", worstError, " at ", indexOf(worst, actual.shape()),
         ": expects ", wanted.text(worst), ", but it is ", got.text(worst));
  return largest;
}

std::string namesOf(const runtime::NamedTensors &tensors) {
  std::vector<std::string> names;
  for (const auto &[name, tensor] : tensors)
    names.push_back(name);
  std::ranges::sort(names);
  return names.empty() ? "none" : joined(names);
}

} // namespace

std::string summarize(const Tensor &tensor) {
  constexpr std::int64_t shown = 6;
  Elements elements(tensor);
  std::int64_t count = tensor.numel();
  if (tensor.shape().empty())
    return concat(typeOf(tensor), "  ", elements.text(0));
  std::vector<std::string> first;
  for (std::int64_t i = 0; i < std::min(count, shown + 1); ++i)
    first.push_back(i < shown ? elements.text(i) : "...");
  return concat(typeOf(tensor), statisticsOf(elements, count), "  [", joined(first), "]");
}

double compareOutputs(const runtime::NamedTensors &actual, const runtime::NamedTensors &expected) {
  if (namesOf(actual) != namesOf(expected))
    fail(StatusCode::CheckFailed, "expects the outputs ", namesOf(expected),
         ", but the model gives ", namesOf(actual));
  std::map<std::string, Tensor> wanted(expected.begin(), expected.end());
  double largest = 0;
  for (const auto &[name, tensor] : actual)
    largest = std::max(largest, compareTensors(name, tensor, wanted.at(name)));
  return largest;
}

} // namespace atenc::tools
