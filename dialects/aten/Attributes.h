#pragma once

#include "dialects/aten/AtenDialect.h"

#include <complex>
#include <concepts>
#include <optional>
#include <variant>

namespace atenc::aten {

using Dims = std::vector<std::int64_t>;

/// A Python bool, int (which may be symbolic), float or complex.
class Scalar {
public:
  Scalar(bool value) : value_(value) {}
  Scalar(std::integral auto value) : value_(SymInt(value)) {}
  Scalar(SymInt value) : value_(std::move(value)) {}
  Scalar(double value) : value_(value) {}
  explicit Scalar(std::complex<double> value) : value_(value) {}

  /// Bool, I64, F64 or Complex128.
  DType dtype() const;
  /// The value of a bool or an int.
  std::optional<SymInt> asInteger() const;
  /// The value, unless it is symbolic or has an imaginary part.
  std::optional<double> asDouble() const;
  /// The value of a complex.
  std::optional<std::complex<double>> asComplex() const;
  /// Whether this is the constant `number`, in any of the types.
  bool is(double number) const { return asDouble() == number; }

  friend bool operator==(const Scalar &, const Scalar &) = default;

private:
  std::variant<bool, SymInt, double, std::complex<double>> value_;
};

/// Converts between a parameter's C++ type and the attribute that holds it. Builtin attributes are
/// used where they suffice, so that the text reads `{size = [2, #s0], dtype = "f32"}`.
template <typename T>
struct Codec {
  static std::optional<T> read(mlir::Attribute attribute);
  static mlir::Attribute write(mlir::MLIRContext *context, const T &value);
};

template <typename T>
struct Codec<std::vector<T>> {
  static std::optional<std::vector<T>> read(mlir::Attribute attribute) {
    auto array = llvm::dyn_cast_if_present<mlir::ArrayAttr>(attribute);
    if (!array)
      return std::nullopt;
    std::vector<T> values;
    for (mlir::Attribute element : array) {
      std::optional<T> value = Codec<T>::read(element);
      if (!value)
        return std::nullopt;
      values.push_back(*std::move(value));
    }
    return values;
  }
  static mlir::Attribute write(mlir::MLIRContext *context, const std::vector<T> &values) {
    llvm::SmallVector<mlir::Attribute> elements;
    for (const T &value : values)
      elements.push_back(Codec<T>::write(context, value));
    return mlir::ArrayAttr::get(context, elements);
  }
};

/// An absent value is a null attribute.
template <typename T>
struct Codec<std::optional<T>> {
  static std::optional<std::optional<T>> read(mlir::Attribute attribute) {
    std::optional<T> value = Codec<T>::read(attribute);
    return attribute && !value ? std::nullopt : std::optional<std::optional<T>>(value);
  }
  static mlir::Attribute write(mlir::MLIRContext *context, const std::optional<T> &value) {
    return value ? Codec<T>::write(context, *value) : nullptr;
  }
};

template <typename T>
bool holds(mlir::Attribute attribute) {
  return Codec<T>::read(attribute).has_value();
}

/// The value of an attribute that has been verified to hold a `T`.
template <typename T>
T decode(mlir::Attribute attribute) {
  return Codec<T>::read(attribute).value(); // NOLINT(bugprone-unchecked-optional-access)
}

template <typename T>
mlir::Attribute encode(mlir::MLIRContext *context, const T &value) {
  return Codec<T>::write(context, value);
}

#define ATENC_DECLARE_CODEC(T)                                                                     \
  template <>                                                                                      \
  std::optional<T> Codec<T>::read(mlir::Attribute attribute);                                      \
  template <>                                                                                      \
  mlir::Attribute Codec<T>::write(mlir::MLIRContext *context, const T &value);
ATENC_DECLARE_CODEC(bool)
ATENC_DECLARE_CODEC(std::int64_t)
ATENC_DECLARE_CODEC(double)
ATENC_DECLARE_CODEC(std::string)
ATENC_DECLARE_CODEC(SymInt)
ATENC_DECLARE_CODEC(Scalar)
ATENC_DECLARE_CODEC(DType)
#undef ATENC_DECLARE_CODEC

} // namespace atenc::aten
