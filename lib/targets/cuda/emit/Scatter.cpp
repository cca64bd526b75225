// An ordered call must give what its points give one after another. Only points that write to the
// same element need an order, so the loops that keep points apart run in parallel in any case.

#include "lib/targets/cuda/emit/Schedules.h"
#include "lib/targets/cuda/emit/Sort.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cuda {
namespace {

/// Whether points that differ in `loop` write to different elements: it is a digit of `position`.
bool separates(const Loop &loop, const SymInt &position) {
  std::optional<SymInt> stride = position.strideOf(loop.name);
  if (!stride || stride->range().min < 0 || *stride == 0)
    return false;
  SymInt digits = floorDiv(position, *stride), rest = digits - loop.index();
  if (rest == 0)
    return true;
  // The higher digits must be multiples of something that the loop stays below.
  Shape bases{loop.extent};
  for (const SymInt &symbol : rest.symbols())
    if (std::optional<SymInt> base = rest.strideOf(symbol.atom()->name))
      bases.push_back(*base);
  return llvm::any_of(bases, [&](const SymInt &base) {
    return base != 0 && ge(base, loop.extent).isTrue() && mod(rest, base) == 0;
  });
}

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
      (!separates(loop, target_.position) ? colliding_
       : steers(loop)                     ? rows_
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
  /// Whether `loop` bears on where a point writes, other than by its own stride, or on a check.
  bool steers(const Loop &loop) const {
    std::optional<SymInt> stride = body_.strideOf(target_, loop);
    return !stride ||
           (target_.predicate && body_.varies(target_.predicate.getDefiningOp(), loop)) ||
           llvm::any_of(kernel::checksOf(body_.call()),
                        [&](kernel::CheckOp check) { return body_.varies(check, loop); });
  }

  /// Only for integers is the result the same in any order.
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

  /// Over `outer` and then the features, of which a group shares one destination.
  Walk walkWithFeatures(const Loops &outer, Variant &variant) const {
    Loops loops = joined(outer, features_);
    return features_.empty() ? Walk{loops}
                             : body_.walkOver(loops, accesses_, variant.assumptions());
  }

  /// The points with the features at 0, which stand for all others in where they write.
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

  /// The last write wins. One phase clears a word for each element that is written, the next
  /// leaves in it the last turn that writes there, and in the third only that turn does.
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

  /// Sorts the turns of each row by destination. The thread at the start of each destination's run
  /// then combines the run in order.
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
  /// Where a point writes, but for its features.
  Access key_;
  Accesses accesses_;
  SymInt isEmpty_;
  /// The element that a combiner starts from.
  Value old_;
  /// A turn is a step of the colliding loops. The other two separate points; the features only
  /// shift the destination, and the rows may choose it.
  Loops colliding_, rows_, features_;
};

} // namespace

void scheduleScatter(KernelModule &kernel, const Body &body) {
  Scatter(body, *body.call().getOps<kernel::StoreOp>().begin()).schedule(kernel);
}

} // namespace atenc::cuda
