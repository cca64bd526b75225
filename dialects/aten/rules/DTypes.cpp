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
    return !isInexact(dtype) && dtype != DType::Bool;
  case DTypes::IntegerOrBool:
    return !isInexact(dtype);
  case DTypes::Index:
    return dtype == DType::I32 || dtype == DType::I64;
  case DTypes::Inexact:
    return isInexact(dtype);
  case DTypes::Complex:
    return isComplex(dtype);
  }
  llvm_unreachable("unknown set of dtypes");
}

const char *describe(DTypes dtypes) {
  constexpr std::array names = {"any dtype",        "a float dtype",
                                "dtype bool",       "a dtype other than bool",
                                "an integer dtype", "an integer dtype or bool",
                                "dtype i32 or i64", "a float or complex dtype",
                                "a complex dtype"};
  return names[static_cast<size_t>(dtypes)];
}

/// Bool, then the integers, the floats and the complex numbers.
int categoryOf(DType dtype) {
  return isComplex(dtype) ? 3 : isFloat(dtype) ? 2 : dtype != DType::Bool;
}

bool fits(double value, DType dtype) {
  if (dtype == DType::Bool)
    return true;
  if (isInexact(dtype))
    return !std::isfinite(value) || std::abs(value) <= largestFinite(realDType(dtype));
  if (dtype == DType::U8 || isWideUnsigned(dtype))
    return value >= 0 && value < std::ldexp(1, 8 * static_cast<int>(bytesOf(dtype)));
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

DType complexDType(DType dtype) {
  dtype = realDType(dtype);
  return dtype == DType::F64   ? DType::Complex128
         : dtype == DType::F16 ? DType::Complex32
                               : DType::Complex64;
}

Meta storedMeta(Meta meta) {
  if (isComplex(meta.dtype))
    meta.shape.emplace_back(2);
  meta.dtype = storedDType(meta.dtype);
  return meta;
}

void give(Inference &result, std::vector<Meta> metas) {
  static_cast<Meta &>(result) = metas.front();
  result.all = std::move(metas);
}

DType promoteDTypes(DType lhs, DType rhs) {
  auto [low, high] = std::minmax(lhs, rhs);
  if (isComplex(high))
    return complexDType(promoteDTypes(realDType(low), realDType(high)));
  if (isWideUnsigned(high) && low != high) {
    require(isFloat(low), "cannot promote ", lhs, " and ", rhs, " to one dtype");
    return low;
  }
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
    DType dtype = operand.dtype();
    if (operand.isNumber() && isInexact(dtype))
      dtype = isComplex(dtype) ? DType::Complex64 : DType::F32;
    auto &slot = byPriority[operand.isNumber() ? Number : operand.rank() ? Dimensioned : ZeroDim];
    slot = promoteDTypes(slot.value_or(dtype), dtype);
  }
  DType result = DType::Bool;
  for (std::optional<DType> dtype : byPriority)
    if (dtype && categoryOf(*dtype) > categoryOf(result))
      result = isComplex(*dtype) && isFloat(result) ? complexDType(result) : *dtype;
  return result;
}

bool canCast(DType from, DType to) { return categoryOf(from) <= categoryOf(to); }

DType opmathDType(DType dtype) {
  if (dtype == DType::Complex32)
    return DType::Complex64;
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

DType summedDType(DType dtype) { return isInexact(dtype) ? dtype : DType::I64; }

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
  if (promotion == Promotion::IntToFloat && !isInexact(common))
    common = DType::F32;
  result.commonDType = common;
  result.dtype = promotion == Promotion::AlwaysBool ? DType::Bool : common;
  for (const Expr &operand : operands)
    result.promoted.push_back(operand.name());
}

std::optional<Range> convertibleIntegers(DType dtype) {
  // A negative integer may wrap around into an unsigned dtype.
  if (dtype == DType::U8 || dtype == DType::U16 || dtype == DType::U32) {
    auto largest = static_cast<int64_t>(llvm::maxUIntN(8 * bytesOf(dtype)));
    return Range{-largest, largest};
  }
  if (dtype == DType::F16)
    return Range{-65504, 65504};
  if (isInexact(dtype) || dtype == DType::Bool || storedDType(dtype) == DType::I64)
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
  if (std::optional<std::complex<double>> value = number->asComplex())
    expect(fits(value->real(), dtype) &&
               (isComplex(dtype) ? fits(value->imag(), dtype)
                                 : dtype == DType::Bool || value->imag() == 0),
           *value);
  else if (!integer)
    expect(fits(*number->asDouble(), dtype), *number->asDouble());
  else if (std::optional<Range> range = convertibleIntegers(dtype))
    expect(both(ge(*integer, range->min), le(*integer, range->max)), *integer);
}

} // namespace atenc::aten
