#include "lib/codegen/Code.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace atenc::codegen {

Value Code::roundDown(Value count, int64_t step) {
  return sub(count, make<arith::RemUIOp>(count, i64(step)));
}

Value Code::evaluate(const SymInt &expression, const Bindings &bindings) {
  return lowerSymInt(*this, expression, getI64Type(),
                     [&](const Atom &symbol) { return bindings.at(symbol.name); });
}

Values Code::digitsOf(Value position, ArrayRef<Value> extents) {
  Values digits(extents.size());
  for (size_t digit = extents.size(); digit-- > 0;) {
    digits[digit] = digit ? make<arith::RemUIOp>(position, extents[digit]) : position;
    if (digit)
      position = make<arith::DivUIOp>(position, extents[digit]);
  }
  return digits;
}

Values Code::loop(Value begin, Value end, int64_t step, ValueRange state,
                  function_ref<Values(Value, ValueRange)> body) {
  auto loop = scf::ForOp::create(*this, begin, end, i64(step), state);
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  Values next = body(loop.getInductionVar(), loop.getRegionIterArgs());
  if (!state.empty())
    scf::YieldOp::create(*this, next);
  return loop.getResults();
}

void Code::loop(Value begin, Value end, int64_t step, function_ref<void(Value)> body) {
  loop(begin, end, step, {}, [&](Value index, ValueRange) {
    body(index);
    return Values();
  });
}

void Code::when(Value condition, function_ref<void()> body) {
  auto branch = scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
}

Value Code::expect(Value condition, bool outcome) {
  return LLVM::ExpectOp::create(*this, condition, integerConstant(*this, getI1Type(), outcome));
}

Value Code::usually(Value condition, function_ref<Value()> common, function_ref<Value()> rare) {
  Value likely = expect(condition, true);
  // The result type of the `scf.if` is known only once a branch has been built.
  Region sides[2];
  Type type;
  for (auto [side, body] : llvm::zip(sides, std::array{common, rare})) {
    InsertionGuard guard(*this);
    createBlock(&side);
    Value result = body();
    type = result.getType();
    scf::YieldOp::create(*this, result);
  }
  auto branch =
      scf::IfOp::create(*this, type, likely, /*addThenBlock=*/false, /*addElseBlock=*/false);
  branch.getThenRegion().takeBody(sides[0]);
  branch.getElseRegion().takeBody(sides[1]);
  return branch.getResult(0);
}

Type Code::widened(Type element, int64_t width) {
  return width == 1 ? element : VectorType::get(width, element);
}

Value Code::splat(Value scalar, int64_t width) {
  return width == 1 ? scalar : make<vector::BroadcastOp>(widened(scalar.getType(), width), scalar);
}

Value Code::ramp(Type integer, int64_t width) {
  SmallVector<Attribute> lanes;
  for (int64_t lane : llvm::seq(width))
    lanes.push_back(getIntegerAttr(integer, lane));
  return arith::ConstantOp::create(*this,
                                   DenseElementsAttr::get(VectorType::get(width, integer), lanes));
}

Value Code::lane(Value vector, int64_t position) {
  return make<vector::ExtractOp>(vector, position);
}

Value Code::bitsOf(Value mask) {
  return LLVM::BitcastOp::create(
      *this, getIntegerType(cast<VectorType>(mask.getType()).getNumElements()), mask);
}

Value Code::resize(Value value, Type element) {
  Type from = getElementTypeOrSelf(value);
  if (from == element)
    return value;
  Type type = withElementType(value.getType(), element);
  bool grows = element.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth();
  if (isa<FloatType>(element))
    return grows ? Value(arith::ExtFOp::create(*this, type, value))
                 : arith::TruncFOp::create(*this, type, value);
  return grows ? make<arith::ExtUIOp>(type, value) : make<arith::TruncIOp>(type, value);
}

int64_t Code::bytesOf(Type element) {
  return storageTypeOf(getElementTypeOrSelf(element)).getIntOrFloatBitWidth() / 8;
}

Value Code::address(Value pointer, Type element, Value index) {
  return LLVM::GEPOp::create(*this, pointer.getType(), storageTypeOf(element), pointer,
                             ValueRange(index));
}

Value Code::load(Value pointer, Type type) {
  return LLVM::LoadOp::create(*this, storageTypeOf(type), pointer, bytesOf(type));
}

void Code::store(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, value, pointer, bytesOf(value.getType()));
}

void Code::prefetch(Value pointer, Cache cache, bool isWrite) {
  constexpr uint32_t dataCache = 1;
  LLVM::Prefetch::create(*this, pointer, isWrite, static_cast<uint32_t>(cache), dataCache);
}

} // namespace atenc::codegen
