#include "passes/fusion/ScalarOps.h"

#include "dialects/aten/rules/Common.h"

using namespace mlir;

namespace atenc::fusion {
namespace {

bool isUnsigned(DType dtype) { return dtype == DType::Bool || dtype == DType::U8; }

/// The operands of one op, in their common dtype.
struct Operands {
  ImplicitLocOpBuilder &builder;
  Operation *op;
  DType dtype;
  SmallVector<Value> values;

  template <typename Op>
  Value apply() const {
    return Op::create(builder, TypeRange(values.back().getType()), values);
  }
  template <typename Op, typename... Arguments>
  Value make(Arguments... arguments) const {
    return Op::create(builder, arguments...);
  }
  Value constant(double value) const { return constantOf(builder, value, dtype); }
};

template <typename Op>
Value always(const Operands &in) {
  return in.apply<Op>();
}

template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp,
          typename BoolOp = UnsignedOp>
Value byDType(const Operands &in) {
  if (isFloat(in.dtype))
    return in.apply<FloatOp>();
  if (in.dtype == DType::Bool)
    return in.apply<BoolOp>();
  return isUnsigned(in.dtype) ? in.apply<UnsignedOp>() : in.apply<SignedOp>();
}

template <typename FloatOp>
Value rounding(const Operands &in) {
  return isFloat(in.dtype) ? in.apply<FloatOp>() : in.values[0];
}

using FloatTest = arith::CmpFPredicate;
using IntTest = arith::CmpIPredicate;

template <FloatTest OnFloats, IntTest OnSigned, IntTest OnUnsigned = OnSigned>
Value comparison(const Operands &in) {
  if (isFloat(in.dtype))
    return in.make<arith::CmpFOp>(OnFloats, in.values[0], in.values[1]);
  return in.make<arith::CmpIOp>(isUnsigned(in.dtype) ? OnUnsigned : OnSigned, in.values[0],
                                in.values[1]);
}

Value negation(const Operands &in) {
  if (isFloat(in.dtype))
    return in.apply<arith::NegFOp>();
  return in.make<arith::SubIOp>(in.constant(0), in.values[0]);
}

Value magnitude(const Operands &in) {
  if (isFloat(in.dtype))
    return in.apply<math::AbsFOp>();
  return isUnsigned(in.dtype) ? in.values[0] : in.make<arith::MaxSIOp>(in.values[0], negation(in));
}

/// The divisor, with 1 in place of the values that could trap: 0, and -1 (as in INT_MIN / -1).
Value safeDivisor(const Operands &in) {
  Value divisor = in.values[1];
  Value traps = in.make<arith::CmpIOp>(IntTest::eq, divisor, in.constant(0));
  if (!isUnsigned(in.dtype))
    traps =
        in.make<arith::OrIOp>(traps, in.make<arith::CmpIOp>(IntTest::eq, divisor, in.constant(-1)));
  return in.make<arith::SelectOp>(traps, in.constant(1), divisor);
}

Value quotient(const Operands &in) {
  if (isFloat(in.dtype))
    return in.apply<arith::DivFOp>();
  if (isUnsigned(in.dtype))
    return in.make<arith::DivUIOp>(in.values[0], safeDivisor(in));
  bool roundsDown = aten::decode<std::string>(in.op->getAttr("rounding_mode")) == "floor";
  Value result = roundsDown ? in.make<arith::FloorDivSIOp>(in.values[0], safeDivisor(in))
                            : in.make<arith::DivSIOp>(in.values[0], safeDivisor(in));
  Value negates = in.make<arith::CmpIOp>(IntTest::eq, in.values[1], in.constant(-1));
  return in.make<arith::SelectOp>(negates, negation(in), result);
}

Value remainder(const Operands &in) {
  if (isFloat(in.dtype))
    return in.apply<arith::RemFOp>();
  return isUnsigned(in.dtype) ? in.make<arith::RemUIOp>(in.values[0], safeDivisor(in))
                              : in.make<arith::RemSIOp>(in.values[0], safeDivisor(in));
}

/// A negative or too large shift amount shifts every bit out.
template <typename Op>
Value shift(const Operands &in) {
  Value largest = in.constant(8.0 * static_cast<double>(bytesOf(in.dtype)) - 1);
  Value shifted = in.make<Op>(in.values[0], in.make<arith::MinUIOp>(in.values[1], largest));
  if (std::is_same_v<Op, arith::ShRSIOp>)
    return shifted;
  return in.make<arith::SelectOp>(in.make<arith::CmpIOp>(IntTest::ule, in.values[1], largest),
                                  shifted, in.constant(0));
}

Value shiftRight(const Operands &in) {
  return isUnsigned(in.dtype) ? shift<arith::ShRUIOp>(in) : shift<arith::ShRSIOp>(in);
}

Value complement(const Operands &in) {
  return in.make<arith::XOrIOp>(in.values[0], in.constant(-1));
}

Value bitcast(const Operands &in) {
  DType dtype = aten::Expr(in.op->getResult(0)).dtype();
  return in.make<arith::BitcastOp>(kernel::elementTypeOf(dtype, in.op->getContext()), in.values[0]);
}

struct ScalarOp {
  Value (*build)(const Operands &);
  int cost = 1;
};

constexpr int division = 6;
constexpr int transcendental = 16;

const llvm::StringMap<ScalarOp> &scalarOps() {
  static const llvm::StringMap<ScalarOp> table{
      {"add", {byDType<arith::AddFOp, arith::AddIOp, arith::AddIOp, arith::OrIOp>}},
      {"sub", {byDType<arith::SubFOp, arith::SubIOp>}},
      {"mul", {byDType<arith::MulFOp, arith::MulIOp, arith::MulIOp, arith::AndIOp>}},
      {"div", {quotient, division}},
      {"fmod", {remainder, transcendental}},
      {"neg", {negation}},
      {"abs", {magnitude}},
      {"maximum", {byDType<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>}},
      {"minimum", {byDType<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>}},
      {"copysign", {always<math::CopySignOp>}},
      {"where", {always<arith::SelectOp>}},
      {"prim_bitcast", {bitcast}},
      {"floor", {rounding<math::FloorOp>}},
      {"ceil", {rounding<math::CeilOp>}},
      {"trunc", {rounding<math::TruncOp>}},
      {"round", {rounding<math::RoundEvenOp>}},
      {"bitwise_not", {complement}},
      {"bitwise_and", {always<arith::AndIOp>}},
      {"bitwise_or", {always<arith::OrIOp>}},
      {"bitwise_xor", {always<arith::XOrIOp>}},
      {"bitwise_left_shift", {shift<arith::ShLIOp>}},
      {"bitwise_right_shift", {shiftRight}},
      {"eq", {comparison<FloatTest::OEQ, IntTest::eq>}},
      {"ne", {comparison<FloatTest::UNE, IntTest::ne>}},
      {"lt", {comparison<FloatTest::OLT, IntTest::slt, IntTest::ult>}},
      {"le", {comparison<FloatTest::OLE, IntTest::sle, IntTest::ule>}},
      {"gt", {comparison<FloatTest::OGT, IntTest::sgt, IntTest::ugt>}},
      {"ge", {comparison<FloatTest::OGE, IntTest::sge, IntTest::uge>}},
      {"sqrt", {always<math::SqrtOp>, division}},
      {"rsqrt", {always<math::RsqrtOp>, 2 * division}},
      {"pow", {always<math::PowFOp>, transcendental}},
      {"exp", {always<math::ExpOp>, transcendental}},
      {"exp2", {always<math::Exp2Op>, transcendental}},
      {"expm1", {always<math::ExpM1Op>, transcendental}},
      {"log", {always<math::LogOp>, transcendental}},
      {"log2", {always<math::Log2Op>, transcendental}},
      {"log10", {always<math::Log10Op>, transcendental}},
      {"log1p", {always<math::Log1pOp>, transcendental}},
      {"sin", {always<math::SinOp>, transcendental}},
      {"cos", {always<math::CosOp>, transcendental}},
      {"tan", {always<math::TanOp>, transcendental}},
      {"asin", {always<math::AsinOp>, transcendental}},
      {"acos", {always<math::AcosOp>, transcendental}},
      {"atan", {always<math::AtanOp>, transcendental}},
      {"atan2", {always<math::Atan2Op>, transcendental}},
      {"sinh", {always<math::SinhOp>, transcendental}},
      {"cosh", {always<math::CoshOp>, transcendental}},
      {"tanh", {always<math::TanhOp>, transcendental}},
      {"asinh", {always<math::AsinhOp>, transcendental}},
      {"acosh", {always<math::AcoshOp>, transcendental}},
      {"atanh", {always<math::AtanhOp>, transcendental}},
      {"erf", {always<math::ErfOp>, transcendental}},
      {"erfc", {always<math::ErfcOp>, transcendental}},
  };
  return table;
}

const ScalarOp &scalarOpOf(Operation *op) { return scalarOps().at(op->getName().stripDialect()); }

Value convertFloat(ImplicitLocOpBuilder &builder, Value value, DType from, DType to) {
  Type type = kernel::elementTypeOf(to, builder.getContext());
  if (isFloat(to))
    return bytesOf(to) > bytesOf(from) ? builder.createOrFold<arith::ExtFOp>(type, value)
                                       : arith::TruncFOp::create(builder, type, value);
  // Narrow integers wrap around, as they do when x86 converts through a wider register.
  DType wide = to == DType::I64 || to == DType::U8 ? DType::I64 : DType::I32;
  Type wideType = kernel::elementTypeOf(wide, builder.getContext());
  return convert(builder, arith::FPToSIOp::create(builder, wideType, value), wide, to);
}

Value convertInteger(ImplicitLocOpBuilder &builder, Value value, DType from, DType to) {
  Type type = kernel::elementTypeOf(to, builder.getContext());
  if (isFloat(to))
    return isUnsigned(from) ? builder.createOrFold<arith::UIToFPOp>(type, value)
                            : builder.createOrFold<arith::SIToFPOp>(type, value);
  if (type == value.getType())
    return value;
  if (type.getIntOrFloatBitWidth() < value.getType().getIntOrFloatBitWidth())
    return builder.createOrFold<arith::TruncIOp>(type, value);
  return isUnsigned(from) ? builder.createOrFold<arith::ExtUIOp>(type, value)
                          : builder.createOrFold<arith::ExtSIOp>(type, value);
}

} // namespace

Value constantOf(ImplicitLocOpBuilder &builder, double value, DType dtype) {
  Type type = kernel::elementTypeOf(dtype, builder.getContext());
  if (isFloat(dtype))
    return arith::ConstantOp::create(builder, builder.getFloatAttr(type, value));
  APInt bits(type.getIntOrFloatBitWidth(), static_cast<int64_t>(value), /*isSigned=*/true,
             /*implicitTrunc=*/true);
  return arith::ConstantOp::create(builder, builder.getIntegerAttr(type, bits));
}

Value convert(ImplicitLocOpBuilder &builder, Value value, DType from, DType to) {
  if (from == to)
    return value;
  auto isHalf = [](DType dtype) { return aten::opmathDType(dtype) != dtype; };
  if (from != DType::F32 && to != DType::F32 && (isHalf(from) || isHalf(to)))
    return convert(builder, convert(builder, value, from, DType::F32), DType::F32, to);
  if (to == DType::Bool)
    return comparison<FloatTest::UNE, IntTest::ne>(
        {builder, nullptr, from, {value, constantOf(builder, 0, from)}});
  return isFloat(from) ? convertFloat(builder, value, from, to)
                       : convertInteger(builder, value, from, to);
}

int costOfScalarOp(Operation *op) { return scalarOpOf(op).cost; }

Value buildScalarOp(ImplicitLocOpBuilder &builder, Operation *op, ArrayRef<Value> elements) {
  aten::Arguments arguments(op);
  aten::Inference inferred = aten::infer(arguments);
  Operands in{builder, op, inferred.commonDType.value_or(inferred.dtype), {}};
  for (auto [operand, element] : llvm::zip_equal(arguments.operands(), elements)) {
    // The only operand that is not promoted is the condition of `where`.
    bool isPromoted = llvm::is_contained(inferred.promoted, operand.name());
    in.values.push_back(
        convert(builder, element, operand.dtype(), isPromoted ? in.dtype : DType::Bool));
  }
  return scalarOpOf(op).build(in);
}

Value buildCombination(ImplicitLocOpBuilder &builder, StringRef combiner, DType dtype, Value lhs,
                       Value rhs) {
  StringRef name = combiner == "max" ? "maximum" : combiner == "min" ? "minimum" : combiner;
  return scalarOps().at(name).build({builder, nullptr, dtype, {lhs, rhs}});
}

} // namespace atenc::fusion
