// Emits loads, stores and checks, specialised for each form of `Lanes`.

#include "lib/targets/cpu/emit/BodyEmitter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <bit>
#include <set>

using namespace mlir;
using Test = atenc::codegen::Code::Test;

namespace atenc::cpu {

Value BodyEmitter::laneOf(const Lanes &lanes, int64_t lane) {
  if (lanes.step)
    return code_.add(lanes.base, code_.mul(lanes.step, lane));
  if (lanes.first)
    return code_.add(lanes.first, lanes.pattern[lane]);
  if (lanes.offsets)
    return code_.add(lanes.base, code_.resize(code_.lane(lanes.offsets, lane), code_.getI64Type()));
  return lanes.isUniform() ? lanes.base : code_.lane(vectorOf(lanes), lane);
}

Value BodyEmitter::emitLoad(kernel::LoadOp load) {
  Value pointer = frame_.pointerTo(load.getBuffer());
  Type element = load.getType();
  Lanes index = get(load.getIndex());
  Lanes predicate = load.getPredicate() ? get(load.getPredicate()) : Lanes();
  Value extent = code_.evaluate(load.getBuffer().getType().getExtent(), bindings_);

  if (index.isUniform()) {
    Value address = code_.address(pointer, element, index.base);
    // A uniform load needs only a valid address, so test the bound and ignore the predicate.
    if (load.getPredicate())
      address = code_.select(code_.test(Test::ult, index.base, extent), address, frame_.decoy);
    return code_.load(address, element);
  }
  if (index.isContiguous() && !load.getPredicate()) {
    Value address = unlessDiscarded(load, code_.address(pointer, element, index.base));
    prefetchAhead(load.getIndex(), address, element, /*isWrite=*/false);
    return code_.load(address, Code::widened(element, width_));
  }
  if (index.isContiguous() && predicate.isUniform()) {
    // A sweep over rows from a table comes back for their next vectors, long after.
    if (isa<kernel::SweepOp>(load->getParentOp()) && !kernel::Access::of(load).data.empty())
      for (int64_t lane = width_; lane < 2 * width_;
           lane += Code::cacheLine / Code::bytesOf(element))
        code_.prefetch(code_.address(pointer, element, code_.add(index.base, lane)),
                       Code::Cache::First);
    return code_.load(
        code_.select(predicate.base, code_.address(pointer, element, index.base), frame_.decoy),
        Code::widened(element, width_));
  }
  if (!index.isWindow())
    return loadPattern(pointer, element, index, predicate, extent);
  // Masked-off lanes may be read too, as long as they are inside the buffer.
  return code_.usually(
      windowFits(index, extent), [&] { return loadWindow(pointer, element, index); },
      [&] { return loadAtEdge(pointer, element, index, predicate); });
}

/// Prefetches one page ahead in a long sequential stream, or some rows ahead in a sweep down
/// columns. The hardware prefetcher stops at page boundaries, and is idle while a later sweep
/// computes on the same row.
void BodyEmitter::prefetchAhead(Value index, Value address, Type element, bool isWrite) {
  constexpr int64_t pageBytes = 4096, rowsAhead = 16;
  auto position = index.getDefiningOp<kernel::IndexOp>();
  if (!position || !position.getValues().empty())
    return;
  kernel::Loops loops = frame_.call.getDomain();
  auto sweep = position->getParentOfType<kernel::SweepOp>();
  if (sweep)
    llvm::append_range(loops, sweep.getLoops());
  int64_t bytes = Code::bytesOf(element), ahead = 0;
  if (kernel::typicalValue(kernel::volumeOf(loops)) <= 2 * frame_.processor.l2Bytes / bytes)
    return;
  if (frame_.walksInOrder &&
      !kernel::usesAnyOf(position.getExpression() - kernel::positionIn(loops), loops))
    ahead = pageBytes;
  else if (const kernel::Loop &down = loops.back();
           sweep && down.name != vectorLoop_ && kernel::typicalValue(down.extent) >= 4 * rowsAhead)
    ahead = rowsAhead * bytes *
            position.getExpression().strideOf(down.name).value_or(0).constant().value_or(0);
  for (int64_t offset = 0; ahead >= pageBytes && offset < width_ * bytes; offset += Code::cacheLine)
    code_.prefetch(code_.address(address, code_.getI8Type(), code_.i64(ahead + offset)),
                   Code::Cache::First, isWrite);
}

void BodyEmitter::prefetchRows(Block &block, const kernel::Loop &loop, Value wanted) {
  constexpr int64_t maxBytes = 512;
  for (auto load : block.getOps<kernel::LoadOp>()) {
    kernel::Access access = kernel::Access::of(load);
    if (dependence_.strideOf(access, loop.name) != SymInt(1))
      continue;
    Value row = code_.address(frame_.pointerTo(access.buffer), access.element(),
                              inside(loop, code_.i64(0)).scalarOf(load.getIndex()));
    row = code_.select(wanted, row, frame_.decoy);
    int64_t bytes = std::min(kernel::typicalValue(loop.extent) * access.bytes(), maxBytes);
    for (int64_t offset = 0; offset < bytes; offset += Code::cacheLine)
      code_.prefetch(code_.address(row, code_.getI8Type(), code_.i64(offset)), Code::Cache::First);
  }
}

/// Redirects a load to `decoy` when a uniform select will discard the whole vector, as with a row
/// mask. This saves memory traffic.
Value BodyEmitter::unlessDiscarded(kernel::LoadOp load, Value address) {
  auto select = load->hasOneUse() ? dyn_cast<arith::SelectOp>(*load->user_begin()) : nullptr;
  auto condition = select ? emitted_.find(select.getCondition()) : emitted_.end();
  if (condition == emitted_.end() || !condition->second.isUniform())
    return address;
  Value isTrue = condition->second.base;
  return select.getTrueValue() == load ? code_.select(isTrue, address, frame_.decoy)
                                       : code_.select(isTrue, frame_.decoy, address);
}

Value BodyEmitter::loadWindow(Value pointer, Type element, const Lanes &window) {
  Value loaded =
      code_.load(code_.address(pointer, element, window.base), Code::widened(element, width_));
  if (!window.offsets)
    return loaded;
  // LLVM folds these extractions into one permute, if the lanes have 32 bits.
  Type stored = codegen::storageTypeOf(element);
  Value wide = Code::bytesOf(element) < 4 ? code_.resize(loaded, code_.getI32Type()) : loaded;
  Values lanes;
  for (int64_t lane : llvm::seq(width_))
    lanes.push_back(LLVM::ExtractElementOp::create(code_, wide, code_.lane(window.offsets, lane)));
  return code_.resize(vector::FromElementsOp::create(code_, wide.getType(), lanes), stored);
}

/// Loads a window that is not wholly inside the buffer. That can last many iterations, as before a
/// mask's first true element, so the case of no active lane has a fast path.
Value BodyEmitter::loadAtEdge(Value pointer, Type element, const Lanes &window,
                              const Lanes &predicate) {
  auto eachLane = [&] { return loadEachLane(pointer, element, window, predicate); };
  if (!predicate.base && !predicate.vector)
    return eachLane();
  Value wanted = code_.bitsOf(vectorOf(predicate));
  return code_.usually(
      code_.test(Test::eq, wanted, codegen::integerConstant(code_, wanted.getType(), 0)),
      [&] { return code_.load(frame_.decoy, Code::widened(element, width_)); }, eachLane);
}

/// Lanes at known, short distances from each other come from a few vectors and shuffles.
Value BodyEmitter::loadPattern(Value pointer, Type element, const Lanes &index,
                               const Lanes &predicate, Value extent) {
  auto eachLane = [&] { return loadEachLane(pointer, element, index, predicate); };
  SmallVector<int64_t, 0> pattern = index.pattern;
  if (std::optional<int64_t> step = index.step ? getConstantIntValue(index.step) : std::nullopt)
    for (int64_t lane : llvm::seq(width_))
      pattern.push_back(lane * *step);
  if (pattern.empty())
    return eachLane();

  // No load goes beyond the lowest lane or the highest, so none leaves the buffer.
  int64_t lowest = *llvm::min_element(pattern), highest = *llvm::max_element(pattern);
  int64_t length = std::min<int64_t>(width_, std::bit_floor<uint64_t>(highest - lowest + 1));
  SmallVector<int64_t> starts;
  for (int64_t distance : std::set(pattern.begin(), pattern.end()))
    if (starts.empty() || distance >= starts.back() + length)
      starts.push_back(std::min(distance, highest + 1 - length));
  if (2 * std::ssize(starts) > width_ || length == 1)
    return eachLane();

  Value first = laneOf(index, 0);
  auto shuffled = [&] {
    Value lanes;
    for (int64_t start : starts) {
      Value run = code_.load(code_.address(pointer, element, code_.add(first, start)),
                             Code::widened(element, length));
      SmallVector<int64_t> spread, blend;
      for (auto [lane, distance] : llvm::enumerate(pattern)) {
        bool isInRun = distance >= start && distance < start + length;
        spread.push_back(isInRun ? distance - start : vector::ShuffleOp::kPoisonIndex);
        blend.push_back(static_cast<int64_t>(lane) + (isInRun ? width_ : 0));
      }
      run = vector::ShuffleOp::create(code_, run, run, spread);
      lanes = lanes ? vector::ShuffleOp::create(code_, lanes, run, blend) : run;
    }
    return lanes;
  };
  if (!predicate.base && !predicate.vector)
    return shuffled();
  Value room = code_.max(code_.add(extent, lowest - highest), code_.i64(0));
  return code_.usually(code_.test(Test::ult, code_.add(first, lowest), room), shuffled, eachLane);
}

/// Each lane's address, or `otherwise` where `predicate` is false. LLVM would turn a select for
/// each lane into branches, which a mask from data makes unpredictable.
Values BodyEmitter::addressesOf(Value pointer, Type element, const Lanes &index,
                                const Lanes &predicate, Value otherwise) {
  Values addresses;
  if (!predicate.vector) {
    for (int64_t lane : llvm::seq(width_)) {
      Value address = code_.address(pointer, element, laneOf(index, lane));
      addresses.push_back(predicate.base ? code_.select(predicate.base, address, otherwise)
                                         : address);
    }
    return addresses;
  }
  auto splat = [&](Value address) {
    return code_.splat(LLVM::PtrToIntOp::create(code_, code_.getI64Type(), address), width_);
  };
  Value offsets = vectorOf(index);
  offsets = code_.mul(offsets,
                      codegen::integerConstant(code_, offsets.getType(), Code::bytesOf(element)));
  Value all = code_.select(predicate.vector, code_.add(splat(pointer), offsets), splat(otherwise));
  for (int64_t lane : llvm::seq(width_))
    addresses.push_back(
        LLVM::IntToPtrOp::create(code_, code_.pointerType(), code_.lane(all, lane)));
  return addresses;
}

/// Scalar loads are as fast as AVX2's gathers, and much faster than those on some processors.
Value BodyEmitter::loadEachLane(Value pointer, Type element, const Lanes &index,
                                const Lanes &predicate) {
  Values lanes;
  for (Value address : addressesOf(pointer, element, index, predicate, frame_.decoy))
    lanes.push_back(code_.load(address, element));
  return vector::FromElementsOp::create(code_, Code::widened(lanes[0].getType(), width_), lanes);
}

void BodyEmitter::emitStore(kernel::StoreOp store) {
  Value pointer = frame_.pointerTo(store.getBuffer());
  Type element = store.getValue().getType();
  Lanes index = get(store.getIndex());
  Value value = codegen::toStorage(code_, vectorOf(get(store.getValue())));
  if (index.isContiguous() && !store.getPredicate()) {
    Value address = code_.address(pointer, element, index.base);
    prefetchAhead(store.getIndex(), address, element, /*isWrite=*/true);
    return code_.store(value, address);
  }

  Lanes predicate = store.getPredicate() ? get(store.getPredicate()) : Lanes();
  if (index.isContiguous() && predicate.isUniform())
    return code_.when(predicate.base,
                      [&] { code_.store(value, code_.address(pointer, element, index.base)); });
  auto storeEachLane = [&] {
    for (auto [lane, address] :
         llvm::enumerate(addressesOf(pointer, element, index, predicate, frame_.sink)))
      code_.store(laneOf(Lanes::of(value), static_cast<int64_t>(lane)), address);
  };
  if (!predicate.vector)
    return storeEachLane();
  Value wanted = code_.bitsOf(predicate.vector);
  code_.when(code_.test(Test::ne, wanted, codegen::integerConstant(code_, wanted.getType(), 0)),
             storeEachLane);
}

void BodyEmitter::emitCheck(kernel::CheckOp check) {
  Lanes holds = get(check.getHolds());
  Lanes value = get(check.getValue());
  Lanes bound = get(check.getBound());
  Value passed = holds.isUniform() ? holds.base : code_.bitsOf(holds.vector);
  Value allTrue = codegen::integerConstant(code_, passed.getType(), -1);

  code_.when(code_.expect(code_.test(Test::ne, passed, allTrue), false), [&] {
    Value lane = math::CountTrailingZerosOp::create(
        code_, code_.resize(code_.make<arith::XOrIOp>(passed, allTrue), code_.getI64Type()));
    auto inFailedLane = [&](const Lanes &lanes) -> Value {
      return lanes.isUniform() ? lanes.base
                               : LLVM::ExtractElementOp::create(code_, vectorOf(lanes), lane);
    };
    Value number = code_.i64(kernel::numberOf(check));
    Value isFirst =
        code_.test(Test::eq, code_.load(frame_.failure, code_.getI64Type()), code_.i64(0));
    code_.when(isFirst, [&] {
      Values record{number, inFailedLane(value), inFailedLane(bound)};
      for (auto [field, content] : llvm::enumerate(record))
        code_.store(content, code_.address(frame_.failure, code_.getI64Type(),
                                           code_.i64(static_cast<int64_t>(field))));
    });
  });
}

} // namespace atenc::cpu
