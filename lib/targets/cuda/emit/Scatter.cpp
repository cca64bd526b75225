// An ordered call (a scatter) must behave as if its points ran sequentially. Only points that write
// the same element need ordering, so loops that cannot collide always run in parallel.

#include "lib/targets/cuda/emit/Schedules.h"
#include "lib/targets/cuda/emit/Sort.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cuda {
namespace {

Loops joined(Loops loops, const Loops &more) {
  llvm::append_range(loops, more);
  return loops;
}

class Scatter {
public:
  Scatter(const Body &body, kernel::StoreOp store)
      : body_(body), store_(store), target_(Access::of(store)), accesses_(accessesIn(body.block())),
        isEmpty_(eq(kernel::volumeOf(body.domain()), 0)) {
    for (const Access &access : accesses_)
      if (!access.isStore() && access.buffer == target_.buffer)
        old_ = access.op->getResult(0);
    for (const Loop &loop : body.domain())
      (!kernel::separates(loop, target_.position) ? colliding_
       : steers(loop)                             ? rows_
                                                  : features_)
          .push_back(loop);
    key_ = target_;
    for (const Loop &loop : features_)
      key_.position = key_.position.substitute(loop.name, 0);
  }

  void schedule(KernelModule &kernel) const {
    constexpr int64_t mostInTurn = 16;
    if (colliding_.empty())
      return schedulePointwise(kernel, body_);
    Assumptions::Speculation speculation{.onAlignment = true};
    std::optional<LLVM::AtomicBinOp> atomic = atomicCombiner();
    kernel.addVariants(negate(isEmpty_), speculation, [&](Variant &variant) {
      if (kernel::volumeOf(colliding_).range().max <= mostInTurn)
        writeInTurn(variant);
      else if (atomic)
        combineAtomically(variant, *atomic);
      else if (!old_)
        writeWinners(variant);
      else
        combineSorted(variant);
    });
  }

private:
  /// Whether `loop` affects the destination beyond a fixed stride, the predicate, or a check.
  bool steers(const Loop &loop) const {
    std::optional<SymInt> stride = body_.strideOf(target_, loop);
    return !stride ||
           (target_.predicate && body_.varies(target_.predicate.getDefiningOp(), loop)) ||
           llvm::any_of(kernel::checksOf(body_.call()),
                        [&](kernel::CheckOp check) { return body_.varies(check, loop); });
  }

  /// The atomic op for the combiner, if any. Only integer combiners are independent of order.
  std::optional<LLVM::AtomicBinOp> atomicCombiner() const {
    Operation *combiner = kernel::StoreOp(store_).getValue().getDefiningOp();
    if (!old_ || target_.bytes() < 4 || combiner->getOperand(0) != old_)
      return std::nullopt;
    return TypeSwitch<Operation *, std::optional<LLVM::AtomicBinOp>>(combiner)
        .Case([](arith::AddIOp) { return LLVM::AtomicBinOp::add; })
        .Case([](arith::MaxSIOp) { return LLVM::AtomicBinOp::max; })
        .Case([](arith::MinSIOp) { return LLVM::AtomicBinOp::min; })
        .Default(std::nullopt);
  }

  /// A walk over `outer` and then `features_`, so that the points of a group share one `key_`.
  Walk walkWithFeatures(const Loops &outer, Variant &variant) const {
    Loops loops = joined(outer, features_);
    return features_.empty() ? Walk{loops}
                             : body_.walkOver(loops, accesses_, variant.assumptions());
  }

  /// `points` with the feature loops at 0. All other features have the same `key_`.
  Points atFirstFeature(const Points &points) const {
    return points.inside({features_}, points.frame().index(0), /*inRange=*/true);
  }

  void writeInTurn(Variant &variant) const {
    addPointwisePhase(variant, body_, walkWithFeatures(rows_, variant), [&](Points &points) {
      ThreadFrame &frame = points.frame();
      frame.count(0, frame.position(kernel::volumeOf(colliding_)), 1, {},
                  [&](Int turn, ValueRange) {
                    points.inside({colliding_}, turn, /*inRange=*/true).emitEffects(body_.block());
                    return Values();
                  });
    });
  }

  void combineAtomically(Variant &variant, LLVM::AtomicBinOp operation) const {
    addPointwisePhase(variant, body_, {body_.domain()}, [&](Points &points) {
      ThreadFrame &frame = points.frame();
      Values amounts =
          points.get(kernel::StoreOp(store_).getValue().getDefiningOp()->getOperand(1));
      points.emitChecks(body_.block());
      forEachWrite(points, target_, [&](size_t point, Int position) {
        frame.update(operation,
                     frame.element(frame.buffer(target_.buffer), target_.element(), position),
                     amounts[point]);
      });
    });
  }

  static void forEachWrite(Points &points, const Access &access,
                           function_ref<void(size_t, Int)> emit) {
    ThreadFrame &frame = points.frame();
    Values positions = points.positions(access);
    for (auto [point, isMade] : llvm::enumerate(points.predicates(access)))
      frame.when(isMade, [&] { emit(point, frame.wrap(positions[point])); });
  }

  /// The last write wins. Phase 1 clears a scratch word for each destination, phase 2 records in it
  /// the last turn that writes there, by atomic max, and in phase 3 only that turn stores.
  void writeWinners(Variant &variant) const {
    Type type = variant.indexType();
    SymInt elements = cast<kernel::BufferType>(target_.buffer.getType()).getExtent();
    SymInt offset = variant.reserveScratch(elements * Code::bytesOf(type));
    SymInt turn = kernel::positionIn(colliding_);
    auto winner = [&](ThreadFrame &frame, Int key) {
      return frame.element(frame.scratch(offset), type, key);
    };
    for (bool clears : {true, false}) {
      addPointwisePhase(variant, body_, {joined(rows_, colliding_)}, [&](Points &outer) {
        ThreadFrame &frame = outer.frame();
        Points points = atFirstFeature(outer);
        Values turns = points.positions(turn);
        if (clears)
          points.emitChecks(body_.block());
        forEachWrite(points, key_, [&](size_t point, Int key) {
          if (clears)
            frame.atomicStore(winner(frame, key), frame.index(0));
          else
            frame.update(LLVM::AtomicBinOp::umax, winner(frame, key), turns[point]);
        });
      });
    }
    Walk walk = walkWithFeatures(joined(rows_, colliding_), variant);
    addPointwisePhase(variant, body_, walk, [&](Points &points) {
      ThreadFrame &frame = points.frame();
      Values wins =
          points.map({points.positions(key_), points.predicates(key_), points.positions(turn)},
                     [&](ValueRange own) -> Value {
                       Values last = frame.read(winner(frame, frame.wrap(own[0])), type, 1,
                                                ThreadFrame::Memory::ReadOnly, own[1]);
                       return frame.wrap(last.front()) == frame.wrap(own[2]);
                     });
      points.onlyIf(wins).emitEffect(*store_);
    });
  }

  /// Sorts each row's turns by destination. The thread at the start of each run of equal
  /// destinations then combines that run in order.
  void combineSorted(Variant &variant) const {
    Type type = variant.indexType();
    SymInt rows = kernel::volumeOf(rows_), length = kernel::volumeOf(colliding_);
    SymInt keys = variant.reserveScratch(rows * length * Code::bytesOf(type));
    SymInt turns = variant.reserveScratch(rows * length * Code::bytesOf(type));
    auto keyOf = [&](ThreadFrame &frame, Int row, Int turn) {
      Points point = atFirstFeature(Points(frame, body_)
                                        .inside({rows_}, row, /*inRange=*/true)
                                        .inside({colliding_}, turn, /*inRange=*/true));
      point.emitChecks(body_.block());
      return frame.wrap(point.predicates(key_)[0])
          .choose(frame.wrap(point.positions(key_)[0]), nowhere);
    };
    auto take = [&](ThreadFrame &frame, Int row, Int rank, Int key, Int turn) {
      Int place = (row * frame.position(length)) + rank;
      frame.write(frame.element(frame.scratch(keys), type, place), Value(key));
      frame.write(frame.element(frame.scratch(turns), type, place), Value(turn));
    };
    Sort{rows, length, length, type, keyOf, take}.addPhases(variant);

    Walk features = walkWithFeatures({}, variant);
    SymInt threads = rows * length * features.groups();
    variant.addPhase(ceilDiv(threads, usualThreads), usualThreads, [&](ThreadFrame &frame) {
      Int own = (frame.block() * usualThreads) + frame.thread();
      frame.when(own < frame.position(threads), [&] {
        Int groups = frame.divisor(features.groups()), place = own / groups;
        Points points = Points(frame, body_)
                            .inside({rows_}, place / frame.divisor(length), /*inRange=*/true)
                            .inside(features, own % groups, /*inRange=*/true);
        combineRun(points, frame.scratch(keys), frame.scratch(turns), place, frame.divisor(length));
      });
    });
  }

  void combineRun(const Points &points, Value keys, Value turns, Int first, Int length) const {
    ThreadFrame &frame = points.frame();
    auto read = [&](Value sorted, Int place, Value predicate = {}) {
      return frame.wrap(frame
                            .read(frame.element(sorted, frame.indexType(), place),
                                  frame.indexType(), 1, ThreadFrame::Memory::ReadOnly, predicate)
                            .front());
    };
    auto turnAt = [&](Int place) {
      return points.inside({colliding_}, read(turns, place), /*inRange=*/true);
    };
    Int key = read(keys, first), rank = first % length, end = first - rank + length;
    auto isInRun = [&](Int place, Int exists) {
      return exists & (read(keys, place, exists) == key);
    };
    frame.when((key != nowhere) & ~isInRun(first - 1, rank != 0), [&] {
      Points head = turnAt(first);
      Values state = head.get(old_);
      state.push_back(first);
      state = frame.repeat(state, [&](ValueRange carried) {
        Int next = frame.wrap(carried.back()) + 1;
        Points turn = turnAt(frame.wrap(carried.back()));
        turn.define(old_, carried.drop_back());
        Values after{isInRun(next, next < end)};
        after.append(turn.get(kernel::StoreOp(store_).getValue()));
        after.push_back(next);
        return after;
      });
      head.write(target_, ArrayRef(state).drop_back());
    });
  }

  /// The key of a point that writes nothing.
  static constexpr int64_t nowhere = -1;

  const Body &body_;
  kernel::StoreOp store_;
  Access target_;
  /// A point's destination with the feature loops at 0.
  Access key_;
  Accesses accesses_;
  SymInt isEmpty_;
  /// The destination's previous value, if the body loads it to combine with.
  Value old_;
  /// Iterations of `colliding_`, called turns, may write the same element; those of the other loops
  /// cannot. `features_` only offset the destination by a stride, while `rows_` may select it.
  Loops colliding_, rows_, features_;
};

} // namespace

void scheduleScatter(KernelModule &kernel, const Body &body) {
  Scatter(body, *body.call().getOps<kernel::StoreOp>().begin()).schedule(kernel);
}

} // namespace atenc::cuda
