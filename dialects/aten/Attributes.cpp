#include "dialects/aten/Attributes.h"

using namespace mlir;

namespace atenc::aten {

DType Scalar::dtype() const {
  if (std::holds_alternative<bool>(value_))
    return DType::Bool;
  if (asComplex())
    return DType::Complex128;
  return std::holds_alternative<SymInt>(value_) ? DType::I64 : DType::F64;
}

std::optional<SymInt> Scalar::asInteger() const {
  if (const bool *flag = std::get_if<bool>(&value_))
    return SymInt(*flag);
  if (const SymInt *integer = std::get_if<SymInt>(&value_))
    return *integer;
  return std::nullopt;
}

std::optional<double> Scalar::asDouble() const {
  if (std::optional<SymInt> integer = asInteger())
    return integer->constant();
  if (std::optional<std::complex<double>> number = asComplex())
    return number->imag() == 0 ? std::optional(number->real()) : std::nullopt;
  return std::get<double>(value_);
}

std::optional<std::complex<double>> Scalar::asComplex() const {
  const auto *number = std::get_if<std::complex<double>>(&value_);
  return number ? std::optional(*number) : std::nullopt;
}

template <>
std::optional<bool> Codec<bool>::read(Attribute attribute) {
  auto flag = dyn_cast_if_present<BoolAttr>(attribute);
  return flag ? std::optional(flag.getValue()) : std::nullopt;
}
template <>
Attribute Codec<bool>::write(MLIRContext *context, const bool &value) {
  return BoolAttr::get(context, value);
}

template <>
std::optional<int64_t> Codec<int64_t>::read(Attribute attribute) {
  auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
  if (!integer || !integer.getType().isSignlessInteger(64))
    return std::nullopt;
  return integer.getInt();
}
template <>
Attribute Codec<int64_t>::write(MLIRContext *context, const int64_t &value) {
  return Builder(context).getI64IntegerAttr(value);
}

template <>
std::optional<double> Codec<double>::read(Attribute attribute) {
  auto real = dyn_cast_if_present<FloatAttr>(attribute);
  return real ? std::optional(real.getValueAsDouble()) : std::nullopt;
}
template <>
Attribute Codec<double>::write(MLIRContext *context, const double &value) {
  return Builder(context).getF64FloatAttr(value);
}

template <>
std::optional<std::string> Codec<std::string>::read(Attribute attribute) {
  auto text = dyn_cast_if_present<StringAttr>(attribute);
  return text ? std::optional(text.str()) : std::nullopt;
}
template <>
Attribute Codec<std::string>::write(MLIRContext *context, const std::string &value) {
  return StringAttr::get(context, value);
}

template <>
std::optional<SymInt> Codec<SymInt>::read(Attribute attribute) {
  if (auto symbolic = dyn_cast_if_present<SymIntAttr>(attribute))
    return symbolic.getValue();
  return Codec<int64_t>::read(attribute);
}
template <>
Attribute Codec<SymInt>::write(MLIRContext *context, const SymInt &value) {
  if (std::optional<int64_t> constant = value.constant())
    return encode(context, *constant);
  return SymIntAttr::get(context, value);
}

template <>
std::optional<Scalar> Codec<Scalar>::read(Attribute attribute) {
  if (std::optional<bool> flag = Codec<bool>::read(attribute))
    return Scalar(*flag);
  if (std::optional<double> real = Codec<double>::read(attribute))
    return Scalar(*real);
  if (auto parts = dyn_cast_if_present<DenseF64ArrayAttr>(attribute); parts && parts.size() == 2)
    return Scalar(std::complex(parts[0], parts[1]));
  return Codec<SymInt>::read(attribute);
}
template <>
Attribute Codec<Scalar>::write(MLIRContext *context, const Scalar &value) {
  if (std::optional<std::complex<double>> number = value.asComplex())
    return DenseF64ArrayAttr::get(context, {number->real(), number->imag()});
  std::optional<SymInt> integer = value.asInteger();
  if (!integer)
    return encode(context, value.asDouble());
  return value.dtype() == DType::Bool ? encode(context, integer->isTrue())
                                      : encode(context, *integer);
}

template <>
std::optional<DType> Codec<DType>::read(Attribute attribute) {
  auto name = dyn_cast_if_present<StringAttr>(attribute);
  return name ? dtypeNamed(name.getValue()) : std::nullopt;
}
template <>
Attribute Codec<DType>::write(MLIRContext *context, const DType &value) {
  return StringAttr::get(context, nameOf(value));
}

} // namespace atenc::aten
