#include "lib/targets/hpu/emit/ProgramBuilder.h"

#include "lib/codegen/Arithmetic.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace atenc::hpu {

Value ProgramBuilder::toVector(Value value) {
  return isVector(value) ? value : SplatOp::create(*this, vectorOf(value.getType()), value);
}

bool ProgramBuilder::unify(MutableArrayRef<Value> values) {
  if (llvm::none_of(values, isVector))
    return false;
  for (Value &value : values)
    value = toVector(value);
  return true;
}

Value ProgramBuilder::sizeOf(const SymInt &value) {
  if (value.isConstant())
    return arith::ConstantIntOp::create(*this, value.offset(), 64);
  return SizeOp::create(*this, value);
}

Value ProgramBuilder::truth() { return arith::ConstantIntOp::create(*this, 1, 1); }

Value ProgramBuilder::combine(kernel::Combiner combiner, Value lhs, Value rhs) {
  std::array operands{lhs, rhs};
  unify(operands);
  return codegen::combine(*this, combiner, operands[0], operands[1]);
}

Value ProgramBuilder::select(Value mask, Value value, Value otherwise) {
  if (!mask)
    return value;
  std::array operands{mask, value, otherwise};
  unify(operands);
  return arith::SelectOp::create(*this, operands[0], operands[1], operands[2]);
}

/// Folds a conversion of a Python float literal, which is an f64 constant that only conversions
/// use.
static TypedAttr convertConstant(Operation *op, APFloat value) {
  Type type = op->getResult(0).getType();
  bool isExact = false;
  if (isa<arith::CmpFOp>(op))
    return IntegerAttr::get(type, APInt(1, !value.isZero()));
  if (auto floats = dyn_cast<FloatType>(type)) {
    value.convert(floats.getFloatSemantics(), APFloat::rmNearestTiesToEven, &isExact);
    return FloatAttr::get(type, value);
  }
  llvm::APSInt integer(type.getIntOrFloatBitWidth(), /*isUnsigned=*/false);
  if (value.convertToInteger(integer, APFloat::rmTowardZero, &isExact) == APFloat::opInvalidOp)
    integer = llvm::APSInt::getMinValue(integer.getBitWidth(), /*Unsigned=*/false);
  return IntegerAttr::get(type, APInt(integer));
}

Value ProgramBuilder::repeat(Operation *op, SmallVector<Value> operands) {
  if (FloatAttr stated; isa<arith::TruncFOp, arith::FPToSIOp, arith::CmpFOp>(op) &&
                        operands[0].getType().isF64() &&
                        matchPattern(operands[0], m_Constant(&stated)))
    return arith::ConstantOp::create(*this, convertConstant(op, stated.getValue()));
  bool inVectors = unify(operands);
  Operation *copy = insert(op->clone());
  copy->setOperands(operands);
  Value result = copy->getResult(0);
  if (inVectors)
    result.setType(vectorOf(result.getType()));
  return result;
}

Accumulator::Accumulator(kernel::Combiner combiner, Type type, bool isLong)
    : combiner_(combiner), type_(type),
      compensates_(isLong && combiner == kernel::Combiner::Add && isa<FloatType>(type)) {}

Value Accumulator::identity(ProgramBuilder &builder) const {
  return codegen::identityOf(builder, combiner_, type_);
}

void Accumulator::start(ProgramBuilder &builder, bool inVectors, SmallVectorImpl<Value> &state) {
  position_ = state.size();
  state.append(1 + compensates_,
               inVectors ? builder.toVector(identity(builder)) : identity(builder));
}

void Accumulator::add(ProgramBuilder &builder, Value value, MutableArrayRef<Value> state) const {
  Value &total = state[position_];
  if (!compensates_) {
    total = builder.combine(combiner_, total, value);
    return;
  }
  Value &error = state[position_ + 1];
  Value corrected = builder.binary<arith::SubFOp>(value, error);
  Value before = std::exchange(total, builder.binary<arith::AddFOp>(total, corrected));
  error = builder.binary<arith::SubFOp>(builder.binary<arith::SubFOp>(total, before), corrected);
  // An infinite total would make the error term NaN, so reset that term to zero.
  Value zero = builder.binary<arith::SubFOp>(total, total);
  Value isFinite = arith::CmpFOp::create(builder, arith::CmpFPredicate::OEQ, zero, zero);
  error = builder.select(isFinite, error, identity(builder));
}

void tidyProgram(TpcOp program) {
  IRRewriter rewriter(program.getContext());
  (void)runRegionDCE(rewriter, program.getRegion());
  Value written = program.getBody()->getArguments().back();
  program.walk([&](LoopOp loop) {
    moveLoopInvariantCode(
        &loop.getRegion(),
        [](Value value, Region *body) { return !body->isAncestor(value.getParentRegion()); },
        [&](Operation *op, Region *) {
          // A load cannot fault, so it is safe to hoist out of a zero-trip loop.
          auto load = dyn_cast<LoadOp>(op);
          return load ? load.getTensor() != written : !isa<LoopOp>(op) && isMemoryEffectFree(op);
        },
        [&](Operation *op, Region *) { op->moveBefore(loop); });
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, program);
}

} // namespace atenc::hpu
