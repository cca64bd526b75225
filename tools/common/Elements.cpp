#include "tools/common/Elements.h"

#include "runtime/base/Error.h"
#include "runtime/base/Halves.h"
#include "runtime/base/Memory.h"
#include "runtime/base/Overlap.h"
#include "runtime/base/StoredDType.h"
#include "runtime/base/StridedCopy.h"

#include <charconv>
#include <cmath>
#include <utility>

namespace atenc::tools {

Elements::Elements(const Tensor &tensor)
    : dense_(orThrow((isComplex(tensor.dtype()) ? asStored(tensor) : tensor).contiguous())),
      size_(dense_.numel()) {}

std::int64_t Elements::integer(std::int64_t i) const {
  switch (dense_.dtype()) {
  case DType::I8:
    return dense_.data<std::int8_t>()[i];
  case DType::I16:
    return dense_.data<std::int16_t>()[i];
  case DType::I32:
    return dense_.data<std::int32_t>()[i];
  case DType::U16:
    return dense_.data<std::uint16_t>()[i];
  case DType::U32:
    return dense_.data<std::uint32_t>()[i];
  case DType::I64:
  case DType::U64:
    return dense_.data<std::int64_t>()[i];
  default:
    return dense_.data<std::uint8_t>()[i];
  }
}

double Elements::real(std::int64_t i) const {
  switch (dense_.dtype()) {
  case DType::F16:
    return runtime::fromFloat16(dense_.data<std::uint16_t>()[i]);
  case DType::BF16:
    return runtime::fromBFloat16(dense_.data<std::uint16_t>()[i]);
  case DType::F32:
    return dense_.data<float>()[i];
  case DType::F64:
    return dense_.data<double>()[i];
  case DType::U64:
    return static_cast<double>(dense_.data<std::uint64_t>()[i]);
  default:
    return static_cast<double>(integer(i));
  }
}

void Elements::setInteger(std::int64_t i, std::int64_t value) const {
  switch (storedDType(dense_.dtype())) {
  case DType::Bool:
    dense_.data<bool>()[i] = value != 0;
    break;
  case DType::U8:
  case DType::I8:
    dense_.data<std::uint8_t>()[i] = value;
    break;
  case DType::I16:
    dense_.data<std::int16_t>()[i] = value;
    break;
  case DType::I32:
    dense_.data<std::int32_t>()[i] = value;
    break;
  case DType::I64:
    dense_.data<std::int64_t>()[i] = value;
    break;
  default:
    setReal(i, static_cast<double>(value));
  }
}

void Elements::setReal(std::int64_t i, double value) const {
  // Through f32, as in PyTorch.
  auto single = static_cast<float>(value);
  switch (dense_.dtype()) {
  case DType::F16:
    dense_.data<std::uint16_t>()[i] = runtime::toFloat16(single);
    break;
  case DType::BF16:
    dense_.data<std::uint16_t>()[i] = runtime::toBFloat16(single);
    break;
  case DType::F32:
    dense_.data<float>()[i] = single;
    break;
  case DType::F64:
    dense_.data<double>()[i] = value;
    break;
  default:
    setInteger(i, static_cast<std::int64_t>(value));
  }
}

std::string Elements::text(std::int64_t i, bool isExact) const {
  if (dense_.dtype() == DType::Bool)
    return integer(i) ? "true" : "false";
  if (dense_.dtype() == DType::U64)
    return concat(dense_.data<std::uint64_t>()[i]);
  if (!isFloat(dense_.dtype()))
    return concat(integer(i));
  if (!isExact)
    return concat(real(i));
  std::array<char, 32> digits{};
  char *start = digits.data(), *limit = start + digits.size();
  return {start, dense_.dtype() == DType::F64
                     ? std::to_chars(start, limit, real(i)).ptr
                     : std::to_chars(start, limit, static_cast<float>(real(i))).ptr};
}

std::string Elements::indexOf(std::int64_t i) const {
  std::vector<std::int64_t> index = dense_.shape();
  for (auto size = index.rbegin(); size != index.rend(); ++size)
    i /= std::exchange(*size, i % *size);
  return runtime::listOf(index);
}

std::string typeOf(const Tensor &tensor) {
  return concat(nameOf(tensor.dtype()), runtime::listOf(tensor.shape()));
}

/// Element `i`, if it is a whole number that i64 holds.
static std::optional<std::int64_t> wholeNumberAt(const Elements &elements, std::int64_t i) {
  if (elements.tensor().dtype() == DType::U64 && elements.integer(i) < 0)
    return std::nullopt;
  if (!isFloat(elements.tensor().dtype()))
    return elements.integer(i);
  double value = elements.real(i);
  bool isWhole = value >= -0x1p63 && value < 0x1p63 && value == std::trunc(value);
  return isWhole ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
}

Tensor convert(const Tensor &tensor, DType dtype) {
  if (tensor.dtype() == dtype)
    return tensor;
  if (isComplex(tensor.dtype()) != isComplex(dtype))
    fail(StatusCode::InvalidArgument, "expects ", nameOf(dtype), ", but it is ",
         nameOf(tensor.dtype()));
  if (isComplex(dtype))
    return fromStored(convert(Elements(tensor).tensor(), realDType(dtype)), dtype);
  Elements from(tensor), to(orThrow(Tensor::empty(dtype, tensor.shape())));
  bool rounds = isFloat(tensor.dtype()) && isFloat(dtype);
  auto copy = [&](std::int64_t i) {
    if (rounds) {
      to.setReal(i, from.real(i));
      return std::isfinite(to.real(i)) == std::isfinite(from.real(i));
    }
    std::optional<std::int64_t> value = wholeNumberAt(from, i);
    to.setInteger(i, value.value_or(0));
    return value && wholeNumberAt(to, i) == value;
  };
  for (std::int64_t i = 0; i < from.size(); ++i)
    if (!copy(i))
      fail(StatusCode::InvalidArgument, "expects values that ", nameOf(dtype), " holds, but it is ",
           nameOf(tensor.dtype()), " and has ", from.text(i, /*isExact=*/true),
           tensor.shape().empty() ? "" : concat(" at ", from.indexOf(i)));

  bool isPermuted = !tensor.isContiguous() &&
                    !runtime::mayOverlapItself(tensor.shape(), tensor.strides()) &&
                    std::ssize(runtime::memoryOf(tensor)) == from.size() * bytesOf(tensor.dtype());
  if (!isPermuted)
    return to.tensor();
  Tensor memory = orThrow(Tensor::empty(dtype, tensor.shape()));
  Tensor permuted =
      orThrow(Tensor::view(memory.data(), dtype, tensor.shape(), tensor.strides(), memory.owner()));
  runtime::copyStrided(to.tensor(), permuted);
  return permuted;
}

} // namespace atenc::tools
