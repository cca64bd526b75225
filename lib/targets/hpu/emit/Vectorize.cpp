// A kernel's domain becomes a TPC index space, and one loop is vectorised. Values that do not
// depend on that loop stay scalar. Loads need no masks, as the hardware pads out-of-range reads.

#include "lib/codegen/Arithmetic.h"
#include "lib/targets/hpu/emit/LaneChoice.h"
#include "lib/targets/hpu/emit/Lowering.h"
#include "lib/targets/hpu/emit/ProgramBuilder.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::hpu {
namespace {

/// The domain with the vectorised loop last, and outer loops collapsed if it exceeds `maxRank`.
Loops indexSpaceOf(kernel::CallOp call, const LaneChoice &choice) {
  Loops loops = call.getDomain();
  if (choice.domainLoop)
    std::rotate(&loops[*choice.domainLoop], &loops[*choice.domainLoop] + 1, &loops.back() + 1);
  if (loops.size() <= maxRank || call.getOrdered())
    return loops;

  Loops outer(loops.begin(), loops.end() - (maxRank - 1));
  loops.erase(loops.begin() + 1, loops.begin() + std::ssize(outer));
  loops.front() = {"folded", kernel::volumeOf(outer)};
  llvm::StringMap<SymInt> replacements;
  for (auto [loop, index] :
       llvm::zip_equal(outer, delinearize(loops.front().index(), kernel::extentsOf(outer))))
    replacements[loop.name] = index;
  replaceLoops(call, replacements);
  call.setDomainAttr(aten::encode(call.getContext(), loops));
  return loops;
}

class Vectorizer {
public:
  Vectorizer(kernel::CallOp call, const LaneChoice &choice, TpcOp program, IRMapping tensors,
             bool sumsPlainly)
      : call_(call), choice_(choice), builder_(call.getLoc(), program.getBody(), choice.lanes),
        values_(std::move(tensors)), sumsPlainly_(sumsPlainly) {}

  void run() {
    State none;
    nest(indexSpaceOf(call_, choice_), choice_.domainLoop.has_value(), !call_.getOrdered(), none,
         [&](State &state) { lower(*call_.getBody(), state); });
  }

private:
  /// The loop-carried values.
  using State = SmallVector<Value>;

  /// Emits `body` inside `loops`, vectorising the last loop if `inLanes`.
  void nest(ArrayRef<Loop> loops, bool inLanes, bool spread, State &state,
            function_ref<void(State &)> body) {
    if (loops.empty())
      return body(state);
    const Loop &loop = loops.front();
    bool hasLanes = inLanes && loops.size() == 1;
    SymInt step = hasLanes ? builder_.lanes() : 1;
    auto op = LoopOp::create(builder_, ValueRange(state).getTypes(), ceilDiv(loop.extent, step),
                             spread, state);
    OpBuilder::InsertionGuard guard(builder_);
    Block *block = builder_.createBlock(&op.getRegion());
    Value first = builder_.binary<arith::MulIOp>(
        block->addArgument(builder_.getI64Type(), op.getLoc()), builder_.sizeOf(step));
    for (Value &carried : state)
      carried = block->addArgument(carried.getType(), op.getLoc());

    open_.emplace_back(loop.name, first);
    if (hasLanes)
      laneLoop_ = &loop;
    if (hasLanes && mod(loop.extent, step) != 0)
      mask_ =
          FirstLanesOp::create(builder_, builder_.vectorOf(builder_.getI1Type()),
                               builder_.binary<arith::SubIOp>(builder_.sizeOf(loop.extent), first));
    nest(loops.drop_front(), inLanes, spread, state, body);
    if (hasLanes) {
      laneLoop_ = nullptr;
      mask_ = nullptr;
    }
    open_.pop_back();
    YieldOp::create(builder_, state);
    state.assign(op.result_begin(), op.result_end());
  }

  void lower(Block &block, State &state) {
    for (Operation &op : block) {
      builder_.setLoc(op.getLoc());
      llvm::TypeSwitch<Operation *>(&op)
          .Case<kernel::LoadOp, kernel::StoreOp, kernel::CheckOp, kernel::SweepOp>(
              [&](auto known) { lower(known); })
          .Case<kernel::ScanOp, kernel::YieldOp>([&](auto known) { lower(known, state); })
          .Case([&](kernel::IndexOp index) {
            values_.map(index.getResult(), valueOf(index, /*firstLaneOnly=*/false));
          })
          .Default([&](Operation *other) {
            values_.map(other->getResult(0), builder_.repeat(other, mapped(other->getOperands())));
          });
    }
  }

  SmallVector<Value> mapped(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return values_.lookup(value); });
  }

  /// Sums the terms from the outermost loop inwards, so that partial sums can be hoisted.
  Value valueOf(kernel::IndexOp index, bool firstLaneOnly) {
    SymInt rest = index.getExpression();
    SmallVector<Value> terms;
    for (const auto &[name, first] : open_) {
      std::optional<SymInt> stride = rest.strideOf(name);
      if (!stride || *stride == 0 || !isFixed(*stride, index))
        continue;
      rest = rest.substitute(name, 0);
      terms.push_back(builder_.binary<arith::MulIOp>(first, builder_.sizeOf(*stride)));
      if (laneLoop_ && name == laneLoop_->name && !firstLaneOnly)
        terms.push_back(builder_.binary<arith::MulIOp>(laneNumbers(), builder_.sizeOf(*stride)));
    }
    if (isFixed(rest, index))
      terms.insert(terms.begin(), builder_.sizeOf(rest));
    else
      terms.push_back(valueOfNonlinear(rest, index));
    Value sum;
    for (bool vectors : {false, true})
      for (Value term : terms)
        if (ProgramBuilder::isVector(term) == vectors)
          sum = sum ? builder_.binary<arith::AddIOp>(term, sum) : term;
    return sum;
  }

  Value valueOfNonlinear(const SymInt &expression, kernel::IndexOp index) {
    llvm::StringMap<Value> named;
    named.insert(open_.begin(), open_.end());
    if (laneLoop_)
      named[laneLoop_->name] =
          builder_.binary<arith::AddIOp>(named.at(laneLoop_->name), laneNumbers());
    for (auto [name, value] :
         llvm::zip_equal(index.getNames().getAsValueRange<StringAttr>(), index.getValues()))
      named[name] = values_.lookup(value);

    std::vector<SymInt> symbols = expression.symbols();
    SmallVector<Value> values = llvm::map_to_vector(symbols, [&](const SymInt &symbol) {
      Value value = named.lookup(symbol.atom()->name);
      return value ? value : builder_.sizeOf(symbol);
    });
    builder_.unify(values);
    for (auto [symbol, value] : llvm::zip_equal(symbols, values))
      named[symbol.atom()->name] = value;
    return codegen::lowerSymInt(builder_, expression, values.front().getType(),
                                [&](const Atom &atom) { return named.at(atom.name); });
  }

  Value laneNumbers() {
    return LanesOp::create(builder_, builder_.vectorOf(builder_.getI64Type()));
  }

  /// The first lane's position and the stride, or else a position for each lane.
  std::pair<Value, std::optional<SymInt>> placeOf(Value position) {
    auto varies = [&](Value value) { return ProgramBuilder::isVector(values_.lookup(value)); };
    std::optional<SymInt> stride =
        laneLoop_ ? laneStrideOf(position, *laneLoop_, varies) : std::nullopt;
    auto index = position.getDefiningOp<kernel::IndexOp>();
    return {stride && index ? valueOf(index, /*firstLaneOnly=*/true) : values_.lookup(position),
            stride};
  }

  Attribute attributeOf(const std::optional<SymInt> &stride) {
    return aten::encode(builder_.getContext(), stride);
  }

  void lower(kernel::LoadOp load) {
    auto [position, stride] = placeOf(load.getIndex());
    if (stride == SymInt(0))
      stride.reset();
    Type type = load.getType();
    if (stride || ProgramBuilder::isVector(position))
      type = builder_.vectorOf(type);
    values_.map(load.getResult(), LoadOp::create(builder_, type, values_.lookup(load.getBuffer()),
                                                 position, attributeOf(stride)));
  }

  void lower(kernel::StoreOp store) {
    auto [position, stride] = placeOf(store.getIndex());
    Value value = values_.lookup(store.getValue());
    Value mask = store.getPredicate() ? values_.lookup(store.getPredicate()) : builder_.truth();
    if (mask_)
      mask = store.getPredicate() ? builder_.binary<arith::AndIOp>(mask, mask_) : mask_;
    if (laneLoop_) {
      value = builder_.toVector(value);
      mask = builder_.toVector(mask);
    }
    StoreOp::create(builder_, values_.lookup(store.getBuffer()), position, value, mask,
                    attributeOf(stride));
  }

  void lower(kernel::CheckOp check) {
    SmallVector<Value> operands = mapped(check.getOperands());
    if (builder_.unify(operands))
      operands[0] = builder_.select(mask_, operands[0], builder_.truth());
    CheckOp::create(builder_, operands[0], operands[1], operands[2], kernel::numberOf(check) - 1);
  }

  void lower(kernel::SweepOp sweep) {
    Loops loops = sweep.getLoops();
    acrossLanes_ = choice_.inSweeps && !loops.empty();
    Shape turns = kernel::extentsOf(loops);
    if (acrossLanes_)
      turns.back() = ceilDiv(turns.back(), builder_.lanes());

    constexpr int64_t maxPlainTurns = 128;
    bool isLong = !sumsPlainly_ && numel(turns).range().max > maxPlainTurns;
    State state;
    auto start = [&](Operation *op, kernel::Combiner combiner, Type type, bool inVectors) {
      accumulators_.try_emplace(op, combiner, type, isLong)
          .first->second.start(builder_, inVectors, state);
    };
    for (auto scan : sweep.getOps<kernel::ScanOp>())
      start(scan, scan.getCombiner(), scan.getType(), laneLoop_);
    if (sweep.getResult())
      start(sweep, *sweep.getCombiner(), sweep.getResult().getType(), laneLoop_ || acrossLanes_);
    nest(loops, acrossLanes_, /*spread=*/false, state,
         [&](State &inside) { lower(*sweep.getBody(), inside); });
    if (!sweep.getResult())
      return;
    Value total = accumulators_.at(sweep).total(state);
    values_.map(sweep.getResult(),
                acrossLanes_ ? ReduceOp::create(builder_, *sweep.getCombiner(), total) : total);
  }

  /// What one iteration adds to an accumulator. Lanes past the end of a sweep add the identity.
  Value contributionOf(Value value, const Accumulator &accumulator) {
    value = values_.lookup(value);
    return acrossLanes_
               ? builder_.select(mask_, builder_.toVector(value), accumulator.identity(builder_))
               : value;
  }

  void lower(kernel::YieldOp yield, State &state) {
    if (!yield.getValue())
      return;
    const Accumulator &accumulator = accumulators_.at(yield->getParentOp());
    accumulator.add(builder_, contributionOf(yield.getValue(), accumulator), state);
  }

  void lower(kernel::ScanOp scan, State &state) {
    const Accumulator &accumulator = accumulators_.at(scan);
    Value value = contributionOf(scan.getValue(), accumulator);
    if (!acrossLanes_) {
      accumulator.add(builder_, value, state);
      return values_.map(scan.getResult(), accumulator.total(state));
    }
    Value scanned = ScanOp::create(builder_, scan.getCombiner(), value);
    values_.map(scan.getResult(),
                builder_.combine(scan.getCombiner(), accumulator.total(state), scanned));
    accumulator.add(builder_, LastLaneOp::create(builder_, scanned), state);
  }

  kernel::CallOp call_;
  const LaneChoice &choice_;
  ProgramBuilder builder_;
  IRMapping values_;
  const bool sumsPlainly_;
  DenseMap<Operation *, Accumulator> accumulators_;

  /// The enclosing loops, each with its index in lane 0.
  SmallVector<std::pair<StringRef, Value>> open_;
  /// The vectorised enclosing loop, and the mask of its in-bounds lanes (null if all are).
  const Loop *laneLoop_ = nullptr;
  Value mask_;
  /// Whether `laneLoop_` belongs to the current sweep.
  bool acrossLanes_ = false;
};

} // namespace

void lowerToVectorCores(KernelSite &site, kernel::CallOp call, bool sumsPlainly) {
  SmallVector<Value> arguments, views;
  for (Value argument : call.getBody()->getArguments()) {
    if (argument.use_empty() && argument != call.getOutputBuffer())
      continue;
    auto [buffer, extent] = site.buffers.at(argument);
    arguments.push_back(argument);
    views.push_back(ViewOp::create(site.builder, buffer, 0, Shape{extent}, Shape{1}));
  }
  LaneChoice choice = chooseLanes(call, site.machine);
  auto program = TpcOp::create(site.builder, views, choice.lanes,
                               kernel::checksOf(call).empty() ? 0 : site.firstCheck);
  Block &body = program.getRegion().emplaceBlock();
  IRMapping tensors;
  for (auto [argument, view] : llvm::zip_equal(arguments, views))
    tensors.map(argument, body.addArgument(view.getType(), program.getLoc()));
  Vectorizer(call, choice, program, std::move(tensors), sumsPlainly).run();
  tidyProgram(program);
}

} // namespace atenc::hpu
