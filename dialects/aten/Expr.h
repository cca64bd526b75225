#pragma once

#include "dialects/aten/Attributes.h"

namespace atenc::aten {

/// What a tensor or number type says, in a form that rules can edit.
struct Meta {
  Shape shape;
  DType dtype = DType::F32;
  /// Empty for a Python number.
  std::string device;
  /// Set for Python's None, and then the other fields are meaningless.
  bool isNone = false;

  static Meta of(mlir::Type type);
  mlir::Type type(mlir::MLIRContext *context) const;
};

/// A tensor or a Python number, as rules and formulas see it. A null one is an absent optional.
class Expr {
public:
  Expr() = default;
  /// `name` is that of the parameter, for messages. A value of the none type gives a null Expr.
  Expr(mlir::Value value, llvm::StringRef name = {});

  /// These build an `aten.number` in the current `Scope`.
  Expr(const Scalar &number);
  Expr(const SymInt &number) : Expr(Scalar(number)) {}
  template <typename T>
    requires std::is_arithmetic_v<T>
  Expr(T number) : Expr(Scalar(number)) {}

  explicit operator bool() const { return static_cast<bool>(value_); }
  mlir::Value value() const { return value_; }
  llvm::StringRef name() const { return name_; }

  Meta meta() const { return Meta::of(value_.getType()); }
  const Shape &shape() const;
  DType dtype() const;
  /// Empty for a Python number.
  llvm::StringRef device() const;
  bool isNumber() const { return llvm::isa<NumberType>(value_.getType()); }
  std::int64_t rank() const { return std::ssize(shape()); }
  /// A negative `dim` counts from the end. A 0-d tensor has size 1 in dimensions 0 and -1.
  SymInt size(std::int64_t dim) const;
  SymInt numel() const { return atenc::numel(shape()); }

  /// The value of a literal number, as opposed to one computed from data.
  std::optional<Scalar> literal() const;

private:
  mlir::Value value_;
  llvm::StringRef name_;
};

/// Prints the parameter's name in quotes.
std::ostream &operator<<(std::ostream &stream, const Expr &operand);

} // namespace atenc::aten

namespace atenc {
inline std::ostream &operator<<(std::ostream &stream, DType dtype) {
  return stream << nameOf(dtype);
}
} // namespace atenc
