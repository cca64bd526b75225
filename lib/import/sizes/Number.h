#pragma once

#include "dialects/aten/Scope.h"
#include "lib/import/sizes/Expression.h"
#include "lib/import/sizes/Fraction.h"

namespace atenc::importer {

/// A Python number during import. Bools and ints are symbolic integers, and never values in the IR.
class Number {
public:
  static Number ofBool(SymInt condition) { return {DType::Bool, std::move(condition)}; }
  static Number ofInt(SymInt value) { return {DType::I64, std::move(value)}; }
  static Number ofFloat(double value) { return {DType::F64, value}; }
  /// A number, or a tensor of one element. Unless it is a float, this binds a new symbol to it.
  static Number ofValue(const aten::Expr &value, aten::FunctionState &state);

  /// Bool, I64 or F64.
  DType dtype() const { return dtype_; }
  /// Null for a float.
  const SymInt *integer() const { return std::get_if<SymInt>(&value_); }
  /// The value as an attribute; nullopt for a float or a bool that is known only at run time.
  std::optional<aten::Scalar> scalar() const;
  /// An `!aten.number`, built in the current scope if need be.
  aten::Expr operand() const;

  /// Its value as a quotient of sizes, if it is one.
  std::optional<Fraction> fraction() const;
  Number withFraction(std::optional<Fraction> fraction) const;
  /// A float that serves only to be rounded to an int, and has no `operand`.
  static Number ofFraction(const Fraction &fraction) {
    return Number(DType::F64, aten::Expr()).withFraction(fraction);
  }

private:
  using Storage = std::variant<SymInt, double, aten::Expr>;
  Number(DType dtype, Storage value) : dtype_(dtype), value_(std::move(value)) {}

  DType dtype_;
  Storage value_;
  std::optional<Fraction> fraction_;
};

/// Whether `apply` knows a function, such as `_operator.add`, `math.floor` or `torch.sym_max`.
bool isNumberFunction(llvm::StringRef name);

/// Calls a function by its name in Python or in sympy. What a symbolic integer cannot express is
/// computed in the current scope, on 0-d CPU tensors; without a `state`, it is `Unsupported`.
Number apply(llvm::StringRef name, llvm::ArrayRef<Number> operands, aten::FunctionState *state);

/// `lookUp` is offered each part first, and gives the values of symbols and of inputs.
Number evaluate(const Expression &expression,
                llvm::function_ref<std::optional<Number>(const Expression &)> lookUp,
                aten::FunctionState *state);

} // namespace atenc::importer
