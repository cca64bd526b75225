#include "lib/targets/cpu/emit/BodyEmitter.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using Test = atenc::codegen::Code::Test;

namespace atenc::cpu {

bool Lanes::isContiguous() const { return step && matchPattern(step, m_One()); }

Values emitVectorLoops(Code &code, Value begin, Value end, ArrayRef<int64_t> widths,
                       ValueRange state, function_ref<Values(Value, int64_t, ValueRange)> step) {
  Values current(state);
  for (int64_t width : widths) {
    Value stop = code.add(begin, code.roundDown(code.sub(end, begin), width));
    current = code.loop(begin, stop, width, current, [&](Value index, ValueRange carried) {
      return step(index, width, carried);
    });
    begin = stop;
  }
  return current;
}

SmallVector<int64_t> widthsFor(const SymInt &extent, int64_t lanes, int64_t widest) {
  SmallVector<int64_t> widths;
  SymInt left = extent;
  for (int64_t width : {widest, std::max(widest / 2, lanes), lanes, lanes / 2, int64_t{1}}) {
    // Each width duplicates the body, so add a loop of half the width only if it is certain to run.
    bool isHalf = width != widest && width != lanes && width != 1;
    if ((isHalf ? ge(left, width).isTrue() : !ge(left, width).isFalse()) &&
        !llvm::is_contained(widths, width)) {
      widths.push_back(width);
      left = mod(left, width);
    }
  }
  return widths;
}

BodyEmitter::BodyEmitter(TaskFrame &frame, const Dependence &dependence, const kernel::Loops &loops,
                         ArrayRef<Value> point)
    : frame_(frame), code_(frame.code), dependence_(dependence), bindings_(frame.sizes) {
  for (auto [loop, index] : llvm::zip_equal(loops, point))
    bindings_[loop.name] = index;
}

BodyEmitter BodyEmitter::inside(const kernel::Loop &loop, Value index, int64_t width) const {
  BodyEmitter nested = *this;
  nested.bindings_[loop.name] = index;
  if (width > 1) {
    nested.vectorLoop_ = loop.name;
    nested.width_ = width;
  }
  return nested;
}

void BodyEmitter::emitRow(Block &block, const kernel::Loop &loop, Value begin, Value end,
                          int64_t widest, ArrayRef<StagedRow> staged) {
  hoist(block, loop);
  emitVectorLoops(code_, begin, end,
                  widthsFor(loop.extent, std::min(frame_.lanes(), widest), widest), {},
                  [&](Value index, int64_t width, ValueRange) {
                    BodyEmitter step = inside(loop, index, width);
                    for (auto [value, pointer] : staged) {
                      Type element = value.getType();
                      Value stored = code_.load(code_.address(pointer, element, index),
                                                Code::widened(element, width));
                      step.define(value, codegen::fromStorage(code_, stored, element));
                    }
                    step.emitEffects(block);
                    return Values();
                  });
}

void BodyEmitter::hoist(Block &block, const kernel::Loop &loop, bool withEffects) {
  for (Operation &op : block)
    if (!isa<kernel::YieldOp>(op) && !dependence_.varies(&op, loop.name) &&
        (withEffects || op.getNumResults()))
      emit(&op);
}

void BodyEmitter::emitEffects(Block &block) {
  // The ops of jammed outputs are in the order that needs the fewest registers.
  bool keepsOrder = isa<kernel::CallOp>(block.getParentOp()) &&
                    llvm::hasNItemsOrMore(block.getOps<kernel::StoreOp>(), 2);
  for (Operation &op : block)
    if (keepsOrder || isa<kernel::StoreOp, kernel::CheckOp, kernel::SweepOp>(op))
      emit(&op);
}

Lanes BodyEmitter::get(Value value) {
  if (!emitted_.contains(value))
    emit(value.getDefiningOp());
  return emitted_.at(value);
}

void BodyEmitter::emit(Operation *op) {
  if (!done_.insert(op).second || (op->getNumResults() && emitted_.contains(op->getResult(0))))
    return;
  Lanes result;
  if (auto index = dyn_cast<kernel::IndexOp>(op)) {
    result = emitIndex(index);
  } else if (auto load = dyn_cast<kernel::LoadOp>(op)) {
    result = Lanes::of(codegen::fromStorage(code_, emitLoad(load), load.getType()));
  } else if (auto store = dyn_cast<kernel::StoreOp>(op)) {
    emitStore(store);
  } else if (auto check = dyn_cast<kernel::CheckOp>(op)) {
    emitCheck(check);
  } else if (auto scan = dyn_cast<kernel::ScanOp>(op)) {
    result = emitScan(scan);
  } else if (auto sweep = dyn_cast<kernel::SweepOp>(op)) {
    if (Value combined = emitSweep(SweepPass::whole(code_, sweep, width_)))
      result = Lanes::of(code_.resize(combined, sweep.getResult().getType()));
  } else {
    result = emitArithmetic(op);
  }
  if (op->getNumResults())
    emitted_[op->getResult(0)] = result;
}

Value BodyEmitter::vectorOf(const Lanes &lanes) {
  if (lanes.vector)
    return lanes.vector;
  Value base = code_.splat(lanes.base, width_);
  if (lanes.step)
    return code_.add(
        base, code_.mul(code_.splat(lanes.step, width_), code_.ramp(code_.getI64Type(), width_)));
  return lanes.offsets ? code_.add(base, code_.resize(lanes.offsets, code_.getI64Type())) : base;
}

Value BodyEmitter::offsetsOf(const Lanes &window) {
  return window.offsets ? window.offsets : code_.ramp(code_.getI32Type(), width_);
}

Lanes BodyEmitter::emitIndex(kernel::IndexOp index) {
  SymInt expression = index.getExpression();
  llvm::StringMap<Lanes> varying;
  Bindings bases = bindings_;
  for (auto [name, value] :
       llvm::zip(index.getNames().getAsValueRange<StringAttr>(), index.getValues())) {
    Lanes data = get(value);
    bases[name] = data.base;
    if (!data.isUniform())
      varying[name] = data;
  }
  if (width_ > 1 && expression.dependsOn(vectorLoop_))
    varying[vectorLoop_] = {.base = bindings_.at(vectorLoop_), .step = code_.i64(1)};
  if (varying.empty())
    return {.base = code_.evaluate(expression, bases)};

  const Lanes &only = varying.begin()->second;
  std::optional<SymInt> stride = expression.strideOf(varying.begin()->first());
  if (varying.size() == 1 && stride && only.step)
    return {.base = code_.evaluate(expression, bases),
            .step = code_.mul(code_.evaluate(*stride, bases), only.step)};
  if (varying.size() == 1 && stride == SymInt(1) && only.offsets)
    return {.base = code_.evaluate(expression, bases), .offsets = only.offsets};
  Lanes lanes{
      .vector = codegen::lowerSymInt(
          code_, expression, Code::widened(code_.getI64Type(), width_), [&](const Atom &symbol) {
            auto found = varying.find(symbol.name);
            return vectorOf(found != varying.end() ? found->second
                                                   : Lanes{.base = bases.at(symbol.name)});
          })};
  if (varying.size() == 1 && varying.contains(vectorLoop_) && frame_.alignsVectors)
    lanes.pattern = patternOf(expression);
  if (!lanes.pattern.empty())
    lanes.first = code_.evaluate(expression, bases);
  return lanes;
}

/// How far each lane is from the first, if that is the same in every vector, as for `i / 2`.
SmallVector<int64_t, 0> BodyEmitter::patternOf(const SymInt &expression) const {
  SymInt start = SymInt::symbol("vector", {0, Range::infinity}) * width_;
  SmallVector<int64_t, 0> pattern;
  for (int64_t lane : llvm::seq(width_)) {
    SymInt distance = expression.substitute(vectorLoop_, start + lane) -
                      expression.substitute(vectorLoop_, start);
    if (!distance.isConstant())
      return {};
    pattern.push_back(distance.offset());
  }
  return pattern;
}

Lanes BodyEmitter::emitArithmetic(Operation *op) {
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return get(operand); });
  if (operands.size() == 2)
    if (std::optional<Lanes> window = keepWindow(op, operands[0], operands[1]))
      return *window;

  // Such a load has read zeros where its predicate is false.
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && operands[0].isUniform() && matchPattern(select.getFalseValue(), m_PosZeroFloat()))
    if (auto load = select.getTrueValue().getDefiningOp<kernel::LoadOp>();
        load && load.getPredicate() == select.getCondition() && get(load.getIndex()).isContiguous())
      return operands[1];

  bool isUniform = llvm::all_of(operands, std::mem_fn(&Lanes::isUniform));
  Operation *copy = op->clone();
  for (auto [use, lanes] : llvm::zip(copy->getOpOperands(), operands)) {
    bool selectsWholeVectors =
        isa<arith::SelectOp>(op) && use.getOperandNumber() == 0 && lanes.isUniform();
    use.set(isUniform || selectsWholeVectors ? lanes.base : vectorOf(lanes));
  }
  copy->setLoc(code_.getLoc());
  Value result = code_.insert(copy)->getResult(0);
  result.setType(Code::widened(result.getType(), isUniform ? 1 : width_));
  return Lanes::of(result);
}

/// Adds a constant to a window, or compares it with a scalar, without building a vector of i64.
std::optional<Lanes> BodyEmitter::keepWindow(Operation *op, const Lanes &lhs, const Lanes &rhs) {
  if (!lhs.isWindow() || !rhs.isUniform())
    return std::nullopt;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op)) {
    Test test = comparison.getPredicate();
    if (test == Test::ule || test == Test::ugt || test == Test::uge)
      return std::nullopt;
    return Lanes::of(compareWindow(test, lhs, rhs.base));
  }
  if (!isa<arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  // A large shift could make the lanes wrap around between the first and the last.
  APInt shift;
  if (!matchPattern(rhs.base, m_ConstantInt(&shift)) || !shift.isSignedIntN(32))
    return std::nullopt;
  Lanes shifted = lhs;
  shifted.base =
      isa<arith::AddIOp>(op) ? code_.add(lhs.base, rhs.base) : code_.sub(lhs.base, rhs.base);
  return shifted;
}

/// `ult` is used only for bounds checks, so its bound is assumed to be non-negative.
Value BodyEmitter::compareWindow(Test test, const Lanes &window, Value bound) {
  if (test == Test::ult) {
    Type mask = Code::widened(code_.getI1Type(), width_);
    return code_.usually(
        windowFits(window, bound), [&] { return codegen::integerConstant(code_, mask, 1); },
        [&] {
          return code_.both(compareWindow(Test::sge, window, code_.i64(0)),
                            compareWindow(Test::slt, window, bound));
        });
  }
  Value near =
      code_.min(code_.max(bound, code_.add(window.base, -1)), code_.add(window.base, width_));
  Value offset = code_.resize(code_.sub(near, window.base), code_.getI32Type());
  return code_.test(test, offsetsOf(window), code_.splat(offset, width_));
}

Value BodyEmitter::windowFits(const Lanes &window, Value extent) {
  Value starts = code_.max(code_.add(extent, 1 - width_), code_.i64(0));
  return code_.test(Test::ult, window.base, starts);
}

} // namespace atenc::cpu
