#include "lib/codegen/Arithmetic.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using Test = mlir::arith::CmpIPredicate;

namespace atenc::codegen {
namespace {

class SymIntLowering {
public:
  SymIntLowering(ImplicitLocOpBuilder &builder, Type type,
                 function_ref<Value(const Atom &)> valueOf)
      : builder_(builder), type_(type), valueOf_(valueOf) {}

  Value lower(const SymInt &expression) {
    Value sum = constant(expression.offset());
    for (const Term &term : expression.terms()) {
      Value product = constant(term.coefficient);
      for (const auto &factor : term.factors)
        product = make<arith::MulIOp>(lower(*factor), product);
      sum = make<arith::AddIOp>(product, sum);
    }
    return sum;
  }

private:
  Value lower(const Atom &atom) {
    switch (atom.kind) {
    case Atom::Kind::Symbol:
    case Atom::Kind::Index:
      return valueOf_(atom);
    case Atom::Kind::FloorDiv:
    case Atom::Kind::Mod:
      return divide(atom);
    case Atom::Kind::Min:
      return make<arith::MinSIOp>(lower(atom.lhs), lower(atom.rhs));
    case Atom::Kind::Max:
      return make<arith::MaxSIOp>(lower(atom.lhs), lower(atom.rhs));
    case Atom::Kind::Equal:
    case Atom::Kind::LessEqual:
      Test test = atom.kind == Atom::Kind::Equal ? Test::eq : Test::sle;
      return make<arith::ExtUIOp>(type_,
                                  make<arith::CmpIOp>(test, lower(atom.lhs), lower(atom.rhs)));
    }
    llvm_unreachable("unknown kind of atom");
  }

  Value divide(const Atom &atom) {
    Value dividend = lower(atom.lhs);
    Value divisor = lower(atom.rhs);
    // A non-constant divisor may come from out-of-range data, so it can be 0 despite its range.
    if (!atom.rhs.isConstant())
      divisor = make<arith::SelectOp>(make<arith::CmpIOp>(Test::eq, divisor, constant(0)),
                                      constant(1), divisor);
    bool isNatural = atom.lhs.range().min >= 0 && atom.rhs.range().min >= 0;
    if (isNatural)
      return atom.kind == Atom::Kind::Mod ? make<arith::RemUIOp>(dividend, divisor)
                                          : make<arith::DivUIOp>(dividend, divisor);
    Value quotient = make<arith::FloorDivSIOp>(dividend, divisor);
    if (atom.kind == Atom::Kind::FloorDiv)
      return quotient;
    return make<arith::SubIOp>(dividend, make<arith::MulIOp>(quotient, divisor));
  }

  Value constant(int64_t value) { return integerConstant(builder_, type_, value); }

  template <typename Op, typename... Arguments>
  Value make(Arguments... arguments) {
    return builder_.createOrFold<Op>(arguments...);
  }

  ImplicitLocOpBuilder &builder_;
  Type type_;
  function_ref<Value(const Atom &)> valueOf_;
};

arith::AtomicRMWKind kindOf(kernel::Combiner combiner, Type type) {
  using enum arith::AtomicRMWKind;
  constexpr std::array onFloats = {addf, mulf, maximumf, minimumf};
  constexpr std::array onIntegers = {addi, muli, maxs, mins};
  return (isa<FloatType>(getElementTypeOrSelf(type)) ? onFloats
                                                     : onIntegers)[static_cast<size_t>(combiner)];
}

} // namespace

Value lowerSymInt(ImplicitLocOpBuilder &builder, const SymInt &expression, Type type,
                  function_ref<Value(const Atom &)> valueOf) {
  return SymIntLowering(builder, type, valueOf).lower(expression);
}

Value identityOf(ImplicitLocOpBuilder &builder, kernel::Combiner combiner, Type type) {
  return splatConstant(builder, type,
                       arith::getIdentityValueAttr(kindOf(combiner, type),
                                                   getElementTypeOrSelf(type), builder,
                                                   builder.getLoc()));
}

Value combine(ImplicitLocOpBuilder &builder, kernel::Combiner combiner, Value lhs, Value rhs) {
  return arith::getReductionOp(kindOf(combiner, lhs.getType()), builder, builder.getLoc(), lhs,
                               rhs);
}

Type withElementType(Type like, Type element) {
  auto vector = dyn_cast<VectorType>(like);
  return vector ? Type(vector.clone(element)) : element;
}

Type storageTypeOf(Type type) {
  Type element = getElementTypeOrSelf(type);
  unsigned bits = element.getIntOrFloatBitWidth();
  if (bits == 1 || bits == 16)
    return withElementType(type, IntegerType::get(type.getContext(), std::max(bits, 8U)));
  return type;
}

Value toStorage(ImplicitLocOpBuilder &builder, Value value) {
  Type stored = storageTypeOf(value.getType());
  if (getElementTypeOrSelf(value).isInteger(1))
    return arith::ExtUIOp::create(builder, stored, value);
  return stored == value.getType() ? value : arith::BitcastOp::create(builder, stored, value);
}

Value fromStorage(ImplicitLocOpBuilder &builder, Value stored, Type elementType) {
  if (elementType.isInteger(1))
    return arith::CmpIOp::create(builder, Test::ne, stored,
                                 integerConstant(builder, stored.getType(), 0));
  Type type = withElementType(stored.getType(), elementType);
  return type == stored.getType() ? stored : arith::BitcastOp::create(builder, type, stored);
}

Value splatConstant(ImplicitLocOpBuilder &builder, Type type, TypedAttr element) {
  auto vector = dyn_cast<VectorType>(type);
  return arith::ConstantOp::create(
      builder, vector ? TypedAttr(DenseElementsAttr::get(vector, Attribute(element))) : element);
}

Value integerConstant(ImplicitLocOpBuilder &builder, Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  APInt bits(element.getIntOrFloatBitWidth(), value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return splatConstant(builder, type, builder.getIntegerAttr(element, bits));
}

} // namespace atenc::codegen
