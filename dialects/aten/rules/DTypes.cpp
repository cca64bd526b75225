#include "dialects/aten/rules/Common.h"

#include <cmath>

using namespace mlir;

namespace atenc::aten {
namespace {

bool contains(DTypes dtypes, DType dtype) {
  switch (dtypes) {
  case DTypes::Any:
    return true;
  case DTypes::Float:
    return isFloat(dtype);
  case DTypes::Bool:
    return dtype == DType::Bool;
  case DTypes::NotBool:
    return dtype != DType::Bool;
  case DTypes::Integer:
    return !isFloat(dtype) && dtype != DType::Bool;
  case DTypes::IntegerOrBool:
    return !isFloat(dtype);
  case DTypes::Index:
    return dtype == DType::I32 || dtype == DType::I64;
  }
  llvm_unreachable("unknown set of dtypes");
}

const char *describe(DTypes dtypes) {
  constexpr std::array names = {"any dtype",        "a float dtype",
                                "dtype bool",       "a dtype other than bool",
                                "an integer dtype", "an integer dtype or bool",
                                "dtype i32 or i64"};
  return names[static_cast<size_t>(dtypes)];
}

/// Bool, then the integers, then the floats.
int categoryOf(DType dtype) { return isFloat(dtype) ? 2 : dtype != DType::Bool; }

bool fits(double value, DType dtype) {
  if (dtype == DType::Bool)
    return true;
  if (isFloat(dtype))
    return !std::isfinite(value) || std::abs(value) <= largestFinite(dtype);
  if (dtype == DType::U8)
    return value >= 0 && value < 256;
  double limit = std::ldexp(1, 8 * static_cast<int>(bytesOf(dtype)) - 1);
  return value >= -limit && value < limit;
}

} // namespace

void expectDType(const Expr &operand, DTypes dtypes) {
  if (operand && !contains(dtypes, operand.dtype()))
    refuse("expects ", operand, " to have ", describe(dtypes), ", but it has ", operand.dtype());
}

DType expectSameDType(ArrayRef<Expr> operands) {
  const Expr &first = operands.front();
  for (const Expr &operand : operands)
    if (operand && operand.dtype() != first.dtype())
      refuse("expects ", operand, " to have dtype ", first.dtype(), " like ", first,
             ", but it has ", operand.dtype());
  return first.dtype();
}

DType promoteDTypes(DType lhs, DType rhs) {
  auto [low, high] = std::minmax(lhs, rhs);
  if (low == DType::U8 && high == DType::I8)
    return DType::I16;
  if (low == DType::F16 && high == DType::BF16)
    return DType::F32;
  return high;
}

DType resultDType(ArrayRef<Expr> operands) {
  enum Priority { Dimensioned, ZeroDim, Number };
  std::array<std::optional<DType>, 3> byPriority;
  for (const Expr &operand : operands) {
    if (!operand)
      continue;
    DType dtype = operand.isNumber() && isFloat(operand.dtype()) ? DType::F32 : operand.dtype();
    auto &slot = byPriority[operand.isNumber() ? Number : operand.rank() ? Dimensioned : ZeroDim];
    slot = promoteDTypes(slot.value_or(dtype), dtype);
  }
  DType result = DType::Bool;
  for (std::optional<DType> dtype : byPriority)
    if (dtype && categoryOf(*dtype) > categoryOf(result))
      result = *dtype;
  return result;
}

bool canCast(DType from, DType to) { return categoryOf(from) <= categoryOf(to); }

DType opmathDType(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

DType summedDType(DType dtype) { return isFloat(dtype) ? dtype : DType::I64; }

double largestFinite(DType dtype) {
  const llvm::fltSemantics &semantics = dtype == DType::F16    ? APFloat::IEEEhalf()
                                        : dtype == DType::BF16 ? APFloat::BFloat()
                                        : dtype == DType::F32  ? APFloat::IEEEsingle()
                                                               : APFloat::IEEEdouble();
  return APFloat::getLargest(semantics).convertToDouble();
}

void promote(Inference &result, ArrayRef<Expr> operands, Promotion promotion, DTypes dtypes) {
  DType common = resultDType(operands);
  if (!contains(dtypes, common))
    refuse("expects operands that promote to ", describe(dtypes), ", but they promote to ", common);
  if (promotion == Promotion::IntToFloat && !isFloat(common))
    common = DType::F32;
  result.commonDType = common;
  result.dtype = promotion == Promotion::AlwaysBool ? DType::Bool : common;
  for (const Expr &operand : operands)
    result.promoted.push_back(operand.name());
}

std::optional<Range> convertibleIntegers(DType dtype) {
  // A negative integer may wrap around into u8.
  if (dtype == DType::U8)
    return Range{-255, 255};
  if (dtype == DType::F16)
    return Range{-65504, 65504};
  if (isFloat(dtype) || dtype == DType::Bool || dtype == DType::I64)
    return std::nullopt;
  return Range{llvm::minIntN(8 * bytesOf(dtype)), llvm::maxIntN(8 * bytesOf(dtype))};
}

void expectFits(const Expr &number, DType dtype) {
  if (number)
    expectFits(number.name(), number.literal(), dtype);
}

void expectFits(StringRef name, const std::optional<Scalar> &number, DType dtype) {
  if (!number)
    return;
  auto expect = [&](const SymInt &holds, const auto &value) {
    require(holds, "cannot convert '", std::string_view(name), "' (", value, ") to ", dtype,
            " without overflow");
  };
  std::optional<SymInt> integer = number->asInteger();
  if (!integer)
    expect(fits(*number->asDouble(), dtype), *number->asDouble());
  else if (std::optional<Range> range = convertibleIntegers(dtype))
    expect(both(ge(*integer, range->min), le(*integer, range->max)), *integer);
}

} // namespace atenc::aten
