#include "lib/targets/cuda/emit/Points.h"

using namespace mlir;

namespace atenc::cuda {

SmallVector<Int> spaced(Int first, int64_t count, int64_t stride) {
  return llvm::map_to_vector(llvm::seq(count),
                             [&](int64_t step) { return first + (step * stride); });
}

Points::Points(ThreadFrame &frame, const Body &body)
    : frame_(&frame), body_(&body), active_{frame.flag(true)} {}

Points Points::inside(const Walk &walk, ArrayRef<Int> groups, bool inRange) const {
  ThreadFrame &frame = *frame_;
  auto spread = [&](Values &values) {
    Values outer = std::exchange(values, {});
    for (size_t group = 0; group < groups.size(); ++group)
      for (Value value : outer)
        values.append(walk.width, value);
  };
  Points nested = *this;
  nested.active_.clear();
  for (auto &entry : nested.indices_)
    spread(entry.second);
  for (auto &entry : nested.emitted_)
    spread(entry.second);
  if (walk.width > 1) {
    nested.groupWidth_ = walk.width;
    nested.groupLoop_ = walk.loops.back();
  }

  Values extents;
  for (const SymInt &extent : walk.extents())
    extents.push_back(frame.divisor(extent));
  bool isRagged = walk.width > 1 && mod(walk.loops.back().extent, walk.width) != 0 &&
                  (walk.loops.size() == 1 ||
                   !frame.assumptions().assumeMultiple(walk.loops.back().extent, walk.width));
  for (Int group : groups) {
    Int exists = inRange ? frame.flag(true) : group < frame.position(walk.groups());
    Values digits = frame.digitsOf(group, extents);
    SmallVector<Int> steps;
    if (!digits.empty())
      steps = spaced(frame.wrap(digits.back()) * walk.width, walk.width, 1);
    for (Value outer : active_) {
      Int active = exists & frame.wrap(outer);
      for (int64_t step : llvm::seq(walk.width)) {
        nested.active_.push_back(
            isRagged && step ? active & (steps[step] < frame.position(walk.loops.back().extent))
                             : active);
        if (!digits.empty())
          digits.back() = steps[step];
        for (auto [loop, digit] : llvm::zip_equal(walk.loops, digits))
          nested.indices_[loop.name].push_back(digit);
      }
    }
  }
  return nested;
}

Points Points::onlyIf(ArrayRef<Value> flags) const {
  Points fewer = *this;
  fewer.active_ = map({active_, flags.size() == 1 ? Values(size(), flags.front()) : Values(flags)},
                      [&](ValueRange pair) { return frame_->both(pair[0], pair[1]); });
  return fewer;
}

Values Points::map(ArrayRef<Values> operands, function_ref<Value(ValueRange)> emit) const {
  Values results, previous;
  for (size_t point = 0; point < size(); ++point) {
    Values own = llvm::map_to_vector(operands, [&](const Values &all) { return all[point]; });
    Value result = point && own == previous ? results.back() : emit(own);
    results.push_back(result);
    previous = std::move(own);
  }
  return results;
}

Values Points::get(Value value) {
  if (!emitted_.contains(value))
    define(value, emit(value.getDefiningOp()));
  return emitted_.at(value);
}

Values Points::emit(Operation *op) {
  assert((!isa<kernel::SweepOp, kernel::ScanOp, kernel::ContractOp>(op)) &&
         "the schedule defines what takes more than one point");
  if (isa<kernel::LoadOp>(op))
    return read(Access::of(op));
  if (auto index = dyn_cast<kernel::IndexOp>(op)) {
    Access expression{.position = index.getExpression()};
    for (auto [name, value] :
         llvm::zip(index.getNames().getAsValueRange<StringAttr>(), index.getValues()))
      expression.data.emplace_back(name, value);
    return evaluate(expression, 1, /*isPosition=*/false);
  }
  SmallVector<Values, 3> operands;
  for (Value operand : op->getOperands())
    operands.push_back(get(operand));
  return map(operands, [&](ValueRange own) { return frame_->compute(op, own); });
}

/// Evaluates the position of `access`. Each run of `step` points gets its first point's value.
Values Points::evaluate(const Access &access, size_t step, bool isPosition) {
  SmallVector<StringRef> names;
  SmallVector<Values, 4> operands;
  for (auto [name, value] : access.data) {
    names.push_back(name);
    operands.push_back(get(value));
  }
  for (const auto &[name, values] : indices_) {
    if (access.position.dependsOn(name)) {
      names.push_back(name);
      operands.push_back(values);
    }
  }
  for (Values &values : operands)
    for (size_t point = 0; point < size(); ++point)
      values[point] = values[point - (point % step)];
  return map(operands, [&](ValueRange own) -> Value {
    Bindings bindings;
    for (auto [name, value] : llvm::zip_equal(names, own))
      bindings[name] = value;
    return isPosition ? frame_->position(access.position, bindings)
                      : frame_->number(access.position, bindings);
  });
}

Values Points::positions(const Access &access) { return evaluate(access, 1, /*isPosition=*/true); }

Values Points::predicates(const Access &access) {
  return access.predicate ? onlyIf(get(access.predicate)).active_ : active_;
}

size_t Points::widthOf(const Access &access, Type element) const {
  if (groupWidth_ == 1)
    return 1;
  std::optional<SymInt> start = body_->startOfRun(access, groupLoop_);
  int64_t alignment = std::min(groupWidth_, vectorBytes / Code::bytesOf(element));
  return start && frame_->assumptions().assumeMultiple(*start, alignment) ? groupWidth_ : 1;
}

Values Points::readFrom(Value pointer, Type stored, const Access &access) {
  ThreadFrame &frame = *frame_;
  auto memory = access.buffer == body_->call().getOutputBuffer() ? ThreadFrame::Memory::Mutable
                                                                 : ThreadFrame::Memory::ReadOnly;
  auto address = [&](Value position) {
    return frame.element(pointer, stored, frame.wrap(position));
  };
  size_t width = widthOf(access, stored);
  Values made = predicates(access), starts = evaluate(access, width, /*isPosition=*/true);
  if (width == 1)
    return map({starts, made}, [&](ValueRange own) {
      return frame.read(address(own[0]), stored, 1, memory, own[1]).front();
    });
  Values values;
  for (size_t first = 0; first < size(); first += width)
    values.append(
        frame.readEach(address(starts[first]), stored, memory, ArrayRef(made).slice(first, width)));
  return values;
}

Values Points::read(Value pointer, Type element, const SymInt &position) {
  return readFrom(pointer, element, {.position = position});
}

Values Points::read(const Access &access) {
  ThreadFrame &frame = *frame_;
  Type stored = codegen::storageTypeOf(access.element());
  Value buffer = frame.buffer(access.buffer);
  auto byValue = [&](ValueRange made) {
    return frame.fromBits(frame.wrap(made[0]).choose(frame.wrap(buffer), 0), stored);
  };
  Values values = isa<IntegerType>(buffer.getType()) ? map({predicates(access)}, byValue)
                                                     : readFrom(buffer, stored, access);
  if (!access.element().isInteger(1))
    return values;
  return map({values}, [&](ValueRange own) -> Value { return frame.wrap(own[0]) != 0; });
}

void Points::write(const Access &store, ArrayRef<Value> values) {
  ThreadFrame &frame = *frame_;
  Type stored = codegen::storageTypeOf(store.element());
  Values bits =
      map({Values(values)}, [&](ValueRange own) { return codegen::toStorage(frame, own[0]); });
  Values made = map({predicates(store)},
                    [&](ValueRange own) { return frame.both(own[0], frame.mayWrite()); });
  size_t width = widthOf(store, stored);
  Values starts = evaluate(store, width, /*isPosition=*/true);
  for (size_t first = 0; first < size(); first += width)
    frame.writeEach(frame.element(frame.buffer(store.buffer), stored, frame.wrap(starts[first])),
                    ArrayRef(bits).slice(first, width), ArrayRef(made).slice(first, width));
}

/// Emits a single branch for all points, which reports the first failing one.
void Points::emitCheck(kernel::CheckOp check) {
  ThreadFrame &frame = *frame_;
  Values failed = map({get(check.getHolds()), active_}, [&](ValueRange own) -> Value {
    return ~frame.wrap(own[0]) & frame.wrap(own[1]);
  });
  Values values = get(check.getValue()), bounds = get(check.getBound());
  Int any = frame.flag(false);
  for (Value flag : failed)
    any = any | frame.wrap(flag);
  frame.when(frame.expect(any, false), [&] {
    auto ofFirst = [&](const Values &all) {
      Value chosen = all.back();
      for (auto [flag, own] : llvm::reverse(llvm::zip_equal(failed, all)))
        chosen = frame.select(flag, own, chosen);
      return chosen;
    };
    Value value = ofFirst(values);
    frame.reportFailure(kernel::numberOf(check), value, ofFirst(bounds));
  });
}

void Points::emitEffect(Operation &op) {
  if (auto store = dyn_cast<kernel::StoreOp>(op))
    write(Access::of(store), get(store.getValue()));
  if (auto check = dyn_cast<kernel::CheckOp>(op))
    emitCheck(check);
}

void Points::emitEffects(Block &block) {
  // Emit the stored values first: a check ends a basic block, and would delay any later load.
  for (auto store : block.getOps<kernel::StoreOp>())
    get(store.getValue());
  for (Operation &op : block)
    emitEffect(op);
}

void Points::emitChecks(Block &block) {
  for (auto check : block.getOps<kernel::CheckOp>())
    emitCheck(check);
}

} // namespace atenc::cuda
