// Reductions and scans. Either the sweep's innermost loop is vectorised and the lanes are then
// combined, or an enclosing loop is vectorised and each lane runs an independent sweep.

#include "lib/targets/cpu/emit/BodyEmitter.h"

#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using atenc::kernel::Combiner;

namespace atenc::cpu {

/// The layout of the loop-carried state: an accumulator per vector width if there is a reduction,
/// and then the carry of each scan.
struct BodyEmitter::SweepState {
  kernel::Loops loops;
  SmallVector<int64_t> widths;
  /// The mask, if the reduction is a popcount across lanes. The accumulators are then scalars.
  Value counted;
};

namespace {

/// The i1 `flag` if `value` is `zext(flag)` to i64 and is being summed; otherwise null.
Value flagOf(Value value, Combiner combiner) {
  auto extension = value.getDefiningOp<arith::ExtUIOp>();
  bool counts = combiner == Combiner::Add && extension &&
                extension.getIn().getType().isInteger(1) && value.getType().isInteger(64);
  return counts ? extension.getIn() : nullptr;
}

Value flagOf(kernel::ScanOp scan) { return flagOf(scan.getValue(), scan.getCombiner()); }

/// As `codegen::combine`, but a float max or min propagates NaN and ignores the sign of zero, as
/// eager's reductions do. That takes two instructions in place of five.
Value fold(Code &code, Combiner combiner, Value total, Value term) {
  bool isExtreme = combiner == Combiner::Max || combiner == Combiner::Min;
  if (!isExtreme || !isa<FloatType>(getElementTypeOrSelf(term)))
    return codegen::combine(code, combiner, total, term);
  using Order = arith::CmpFPredicate;
  Value wins =
      code.make<arith::CmpFOp>(combiner == Combiner::Max ? Order::OGT : Order::OLT, term, total);
  return code.select(code.make<arith::CmpFOp>(Order::UNO, term, term), term,
                     code.select(wins, term, total));
}

/// A horizontal reduction by repeated halving: the order is fixed, so no fast-math flag is needed.
Value combineLanes(Code &code, Combiner combiner, Value value) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return value;
  for (int64_t half = type.getNumElements() / 2; half > 0; half /= 2) {
    auto part = [&](int64_t first) {
      return vector::ShuffleOp::create(code, value, value,
                                       llvm::to_vector(llvm::seq(first, first + half)));
    };
    value = fold(code, combiner, part(0), part(half));
  }
  return code.lane(value, 0);
}

} // namespace

Type accumulatorTypeOf(Operation *aggregate) {
  constexpr int64_t maxAdditionsInF32 = 1024;
  Type type = aggregate->getResult(0).getType();
  auto sweep = dyn_cast<kernel::SweepOp>(aggregate);
  Combiner combiner = aggregate->getAttrOfType<kernel::CombinerAttr>("combiner").getValue();
  bool mayDrift = sweep ? combiner == Combiner::Add &&
                              kernel::volumeOf(sweep.getLoops()).range().max > maxAdditionsInF32
                        : combiner == Combiner::Add || combiner == Combiner::Mul;
  return type.isF32() && mayDrift ? Float64Type::get(type.getContext()) : type;
}

SweepPass SweepPass::whole(Code &code, kernel::SweepOp sweep, int64_t width) {
  SweepPass pass{.sweep = sweep};
  if (std::optional<Combiner> combiner = sweep.getCombiner()) {
    pass.reduced = sweep.getBody()->getTerminator()->getOperand(0);
    pass.combiner = *combiner;
    pass.accumulator = accumulatorTypeOf(sweep);
  }
  for (auto scan : sweep.getOps<kernel::ScanOp>())
    pass.scans.emplace_back(scan,
                            codegen::identityOf(code, scan.getCombiner(),
                                                Code::widened(accumulatorTypeOf(scan), width)));
  return pass;
}

int64_t BodyEmitter::vectorsPerStep(const SweepPass &pass, const kernel::Loop &loop) const {
  if (pass.hasEffects)
    return dependence_.vectorsPerStep(*kernel::SweepOp(pass.sweep).getBody(), loop.name);
  llvm::SetVector<Operation *> slice;
  BackwardSliceOptions options;
  options.inclusive = options.omitBlockArguments = true;
  (void)getBackwardSlice(pass.reduced, &slice, options);
  return dependence_.vectorsPerStep(slice.getArrayRef(), loop.name);
}

Value BodyEmitter::emitSweep(const SweepPass &pass) {
  kernel::SweepOp sweep = pass.sweep;
  llvm::SetVector<Value> outside;
  getUsedValuesDefinedAbove(sweep.getRegion(), outside);
  for (Value value : outside)
    if (value.getDefiningOp())
      get(value);

  SweepState layout{.loops = sweep.getLoops(), .widths = {1}};
  if (width_ == 1) {
    const kernel::Loop &last = layout.loops.back();
    // A scan's permutes and prefix sums work within one vector.
    int64_t vectors = pass.scans.empty() ? vectorsPerStep(pass, last) : 1;
    layout.widths = widthsFor(last.extent, frame_.lanes(), frame_.lanes() * vectors);
    layout.counted = pass.reduced ? flagOf(pass.reduced, pass.combiner) : nullptr;
  }

  Values state;
  if (pass.reduced)
    for (int64_t width : layout.widths)
      state.push_back(codegen::identityOf(
          code_, pass.combiner,
          Code::widened(pass.accumulator, layout.counted ? 1 : width * width_)));
  llvm::append_range(state, llvm::make_second_range(pass.scans));
  state = BodyEmitter(*this).emitSweepLoops(pass, layout, 0, state);
  if (!pass.reduced)
    return nullptr;

  Value result = codegen::identityOf(code_, pass.combiner, Code::widened(pass.accumulator, width_));
  for (auto [position, accumulator] :
       llvm::enumerate(ArrayRef(state).take_front(layout.widths.size()))) {
    Value part = width_ == 1 ? combineLanes(code_, pass.combiner, accumulator) : accumulator;
    result = position ? fold(code_, pass.combiner, result, part) : part;
  }
  return result;
}

Values BodyEmitter::emitSweepLoops(const SweepPass &pass, const SweepState &layout, size_t depth,
                                   ValueRange state) {
  const kernel::Loop &loop = layout.loops[depth];
  bool isPart = depth == 0 && pass.begin;
  Value begin = isPart ? pass.begin : code_.i64(0);
  Value end = isPart ? pass.end : code_.evaluate(loop.extent, bindings_);
  if (depth + 1 < layout.loops.size())
    return code_.loop(begin, end, 1, state, [&](Value index, ValueRange carried) {
      return inside(loop, index).emitSweepLoops(pass, layout, depth + 1, carried);
    });

  Block &body = *kernel::SweepOp(pass.sweep).getBody();
  // Hoist only if the loop is known to run: otherwise a load could read from an empty buffer.
  if (gt(loop.extent, 0).isTrue())
    hoist(body, loop, pass.hasEffects);
  Value flag = width_ == 1 && pass.scans.size() == 1 ? flagOf(pass.scans[0].first) : nullptr;
  if (!flag || !emitted_.contains(flag))
    return emitLastLoop(pass, layout, begin, end, state);

  // The flag is loop-invariant, so the running count rises by one in every iteration or in none.
  // Unswitching on it makes loads indexed by the count contiguous or uniform.
  auto branch = scf::IfOp::create(code_, state.getTypes(), get(flag).base, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(code_);
  for (bool holds : {true, false}) {
    code_.setInsertionPointToEnd(holds ? branch.thenBlock() : branch.elseBlock());
    BodyEmitter known = *this;
    known.define(flag, codegen::integerConstant(code_, flag.getType(), holds ? 1 : 0));
    scf::YieldOp::create(code_, known.emitLastLoop(pass, layout, begin, end, state));
  }
  return branch.getResults();
}

Values BodyEmitter::emitLastLoop(const SweepPass &pass, const SweepState &layout, Value begin,
                                 Value end, ValueRange state) {
  Block &body = *kernel::SweepOp(pass.sweep).getBody();
  auto emitStep = [&](Value index, int64_t width, ValueRange carried) {
    BodyEmitter step = inside(layout.loops.back(), index, width);
    Values next(carried);
    MutableArrayRef<Value> carries = MutableArrayRef(next).take_back(pass.scans.size());
    for (auto [scan, carry] : llvm::zip(llvm::make_first_range(pass.scans), carries)) {
      step.carries_[scan] = carry;
      step.emit(scan);
      carry = step.carries_[scan];
    }
    if (pass.reduced) {
      Value &accumulator = next[llvm::find(layout.widths, width) - layout.widths.begin()];
      accumulator = step.accumulate(pass, layout, accumulator);
    }
    if (pass.hasEffects)
      step.emitEffects(body);
    return next;
  };
  // A loop over a few taps would spend as long on counting them.
  constexpr int64_t maxUnrolledOps = 80;
  int64_t steps = layout.loops.back().extent.constant().value_or(maxUnrolledOps);
  if (width_ <= frame_.lanes() || steps * std::ssize(body.getOperations()) > maxUnrolledOps)
    return emitVectorLoops(code_, begin, end, layout.widths, state, emitStep);
  Values next(state);
  for (int64_t index : llvm::seq(steps))
    next = emitStep(code_.i64(index), 1, next);
  return next;
}

Value BodyEmitter::accumulate(const SweepPass &pass, const SweepState &layout, Value accumulator) {
  if (!layout.counted)
    return fold(code_, pass.combiner, accumulator,
                code_.resize(vectorOf(get(pass.reduced)), pass.accumulator));
  Lanes flags = get(layout.counted);
  Type i64 = code_.getI64Type();
  return code_.add(accumulator, flags.isUniform()
                                    ? code_.mul(code_.resize(flags.base, i64), width_)
                                    : math::CtPopOp::create(
                                          code_, code_.resize(code_.bitsOf(flags.vector), i64)));
}

Lanes BodyEmitter::emitScan(kernel::ScanOp scan) {
  Combiner combiner = scan.getCombiner();
  Value carry = carries_.at(scan);
  bool runsAcrossLanes = width_ > 1 && !isa<VectorType>(carry.getType());
  if (Value flag = flagOf(scan); flag && runsAcrossLanes) {
    Lanes count = emitRunningCount(get(flag), carry);
    carries_[scan] = carry;
    return count;
  }

  Value running = code_.resize(vectorOf(get(scan.getValue())), getElementTypeOrSelf(carry));
  if (!runsAcrossLanes) {
    carries_[scan] = running = fold(code_, combiner, carry, running);
    return Lanes::of(code_.resize(running, scan.getType()));
  }
  Value identity = codegen::identityOf(code_, combiner, running.getType());
  for (int64_t distance = 1; distance < width_; distance *= 2) {
    auto shifted = llvm::to_vector(llvm::seq(width_ - distance, 2 * width_ - distance));
    running = fold(code_, combiner, vector::ShuffleOp::create(code_, identity, running, shifted),
                   running);
  }
  // Update the carry from the last lane, so that the loop-carried dependency is one scalar op.
  carries_[scan] = fold(code_, combiner, carry, code_.lane(running, width_ - 1));
  running = fold(code_, combiner, code_.splat(carry, width_), running);
  return Lanes::of(code_.resize(running, scan.getType()));
}

Lanes BodyEmitter::emitRunningCount(const Lanes &flags, Value &carry) {
  Type i64 = code_.getI64Type();
  if (flags.isUniform()) {
    Value flag = code_.resize(flags.base, i64);
    Value ramp = code_.ramp(code_.getI32Type(), width_);
    Lanes count{.base = code_.add(carry, flag)};
    if (matchPattern(flags.base, m_One()))
      count.step = code_.i64(1);
    else if (!matchPattern(flags.base, m_Zero()))
      count.offsets =
          code_.select(flags.base, ramp, codegen::integerConstant(code_, ramp.getType(), 0));
    carry = code_.add(carry, code_.mul(flag, width_));
    return count;
  }
  // With the flags as the bytes of one integer, multiplying by 0x01...01 sums each byte's prefix.
  // Lane 0 goes into the base, which keeps the offsets below the width.
  Value bytes = code_.resize(flags.vector, code_.getI8Type());
  IntegerType packed = code_.getIntegerType(8 * width_);
  auto constant = [&](const APInt &bits) -> Value {
    return arith::ConstantOp::create(code_, code_.getIntegerAttr(packed, bits));
  };
  Value all = LLVM::BitcastOp::create(code_, packed, bytes);
  Value first = code_.both(all, constant(APInt(packed.getWidth(), 1)));
  Value sums =
      code_.mul(code_.sub(all, first), constant(APInt::getSplat(packed.getWidth(), APInt(8, 1))));
  Value rest =
      code_.make<arith::ShRUIOp>(sums, constant(APInt(packed.getWidth(), packed.getWidth() - 8)));
  Lanes count{.base = code_.add(carry, code_.resize(first, i64)),
              .offsets = code_.resize(LLVM::BitcastOp::create(code_, bytes.getType(), sums),
                                      code_.getI32Type())};
  carry = code_.add(count.base, code_.resize(rest, i64));
  return count;
}

} // namespace atenc::cpu
