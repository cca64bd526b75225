// Elements compare as (key, position). No two are equal, so any sorting network is stable.

#include "lib/targets/cuda/emit/Sort.h"

#include "lib/targets/cuda/emit/LookBack.h"
#include "lib/targets/cuda/emit/Schedules.h"

using namespace mlir;

namespace atenc::cuda {
namespace {

constexpr int64_t longestRun = 2048;

struct Element {
  Int key, position;
};

/// Keys and positions, in shared or in scratch memory.
struct Elements {
  ThreadFrame &frame;
  Value keys, positions;
  Type keyType;

  Int keyAt(Int place) const { return read(keys, keyType, place); }
  Element at(Int place) const { return {keyAt(place), read(positions, frame.indexType(), place)}; }
  void put(Int place, const Element &element) const {
    frame.write(frame.element(keys, keyType, place), Value(element.key));
    frame.write(frame.element(positions, frame.indexType(), place), Value(element.position));
  }

private:
  Int read(Value memory, Type type, Int place) const {
    return frame.wrap(frame.read(frame.element(memory, type, place), type, 1).front());
  }
};

class Sorter {
public:
  Sorter(const Sort &sort, Variant &variant)
      : sort_(sort), variant_(variant), all_(sort.rows * sort.length),
        merges_(gt(sort.length, longestRun)) {
    for (int64_t half = 2; half < longestRun; half *= 2)
      run_ += gt(sort.length, half) * half;
    for (SymInt &offset : keys_)
      offset = variant.reserveScratch(merges_ * all_ * Code::bytesOf(sort.keyType));
    for (SymInt &offset : positions_)
      offset = variant.reserveScratch(merges_ * all_ * Code::bytesOf(variant.indexType()));
    tickets_ = variant.reserveScratch(merges_ * sizeof(int64_t));
  }

  void addPhases() {
    int64_t slots = std::max(powerOfTwoFor(run_.range().max, longestRun), 2 * usualThreads);
    SymInt runs = sort_.rows * ceilDiv(sort_.length, longestRun);
    variant_.addPhase(ceilDiv(runs * run_, slots), usualThreads,
                      [&](ThreadFrame &frame) { sortRuns(frame, slots); });

    // A longer row would not fit in memory.
    int64_t longest = std::min(sort_.length.range().max, int64_t{1} << 36);
    for (int64_t run = longestRun; run < longest; run *= 2) {
      SymInt blocks = gt(sort_.length, run) * mergingBlocks();
      if (run == longestRun)
        variant_.addPhase(blocks, usualThreads, [&](ThreadFrame &frame) { merge(frame); });
      else
        variant_.repeatPhase(blocks);
    }
  }

private:
  SymInt mergingBlocks() const { return ceilDiv(all_, usualThreads); }

  /// One of the two ping-pong buffers that the merge rounds alternate between.
  Elements copy(ThreadFrame &frame, Int isSecond) const {
    auto pick = [&](const std::array<SymInt, 2> &offsets) {
      return frame.select(isSecond, frame.scratch(offsets[1]), frame.scratch(offsets[0]));
    };
    return {frame, pick(keys_), pick(positions_), sort_.keyType};
  }

  /// Outputs an element of the sorted run at `start`: to `take` if the run is the whole row, and
  /// otherwise to a ping-pong buffer.
  void place(ThreadFrame &frame, Int isWholeRow, Int isSecond, Int row, Int start, Int rank,
             const Element &element) const {
    frame.when(rank < frame.position(sort_.count), [&] {
      frame.branch(
          isWholeRow,
          [&] {
            sort_.take(frame, row, rank, element.key, element.position);
            return Values();
          },
          [&] {
            copy(frame, isSecond).put((row * frame.position(sort_.length)) + start + rank, element);
            return Values();
          });
    });
  }

  /// Each thread block sorts as many runs as fit in its `slots` elements of shared memory.
  void sortRuns(ThreadFrame &frame, int64_t slots) const {
    Elements shared{frame, frame.allocateShared(slots * Code::bytesOf(sort_.keyType)),
                    frame.allocateShared(slots * Code::bytesOf(frame.indexType())), sort_.keyType};
    Int run = frame.position(run_), runsInRow = frame.divisor(ceilDiv(sort_.length, longestRun));
    auto forEachSlot =
        [&](function_ref<void(Int slot, Int row, Int start, Int rank, Int exists)> use) {
          frame.count(
              frame.thread(), frame.index(slots), usualThreads, {}, [&](Int slot, ValueRange) {
                Int number = (frame.block() * (slots / run)) + (slot / run), rank = slot % run;
                Int row = number / runsInRow, start = number % runsInRow * run;
                use(slot, row, start, rank,
                    (row < frame.position(sort_.rows)) &
                        (start + rank < frame.position(sort_.length)));
                return Values();
              });
        };

    forEachSlot([&](Int slot, Int row, Int start, Int rank, Int exists) {
      // Padding sorts last: it has the maximum key and a later position than any element.
      Values key = frame.branch(
          exists, [&] { return Values{sort_.keyOf(frame, row, start + rank)}; },
          [&] { return Values{frame.integer(sort_.keyType, -1)}; });
      shared.put(slot, {frame.wrap(key[0]), start + rank});
    });
    sortBitonically(frame, shared, slots, run);
    forEachSlot([&](Int slot, Int row, Int start, Int rank, Int exists) {
      frame.when(exists, [&] {
        place(frame, frame.position(merges_) == 0, frame.flag(false), row, start, rank,
              shared.at(slot));
      });
    });
    if (!merges_.isFalse())
      frame.when((frame.position(merges_) != 0) & (frame.block() == 0) & (frame.thread() == 0),
                 [&] { frame.write(frame.scratch(tickets_), frame.i64(0)); });
  }

  /// The first exchange of each stage mirrors the second half, so that all comparisons ascend.
  static void sortBitonically(ThreadFrame &frame, const Elements &shared, int64_t slots, Int run) {
    frame.repeat({frame.index(2), frame.index(1)}, [&](ValueRange state) {
      Int size = frame.wrap(state[0]), distance = frame.wrap(state[1]);
      Int partner = (distance * 2 == size).choose(size - 1, distance);
      frame.barrier();
      for (Int pair : spaced(frame.thread(), slots / 2 / usualThreads, usualThreads)) {
        Int low = (pair * 2) - (pair & (distance - 1)), high = low ^ partner;
        Element first = shared.at(low), second = shared.at(high);
        Int isReversed = (second.key < first.key) |
                         ((second.key == first.key) & (second.position < first.position));
        frame.when(isReversed, [&] {
          shared.put(low, second);
          shared.put(high, first);
        });
      }
      Int ends = distance == 1;
      return Values{~ends | (size < run), ends.choose(size * 2, size),
                    ends.choose(size, distance / 2)};
    });
    frame.barrier();
  }

  /// Merges pairs of runs: each element binary-searches the other run for its rank. All rounds
  /// launch one kernel, which derives the round from the count of blocks started so far.
  void merge(ThreadFrame &frame) const {
    Int ticket = takeTicket(frame, frame.scratch(tickets_)).to(frame.indexType());
    Int blocks = frame.divisor(mergingBlocks()), length = frame.divisor(sort_.length);
    Int count = frame.position(sort_.count);
    Int round = ticket / blocks, own = (ticket % blocks * usualThreads) + frame.thread();
    Int run = longestRun << round, row = own / length, index = own % length;
    Int rank = index & (run - 1), start = index - rank, other = start ^ run;
    frame.when((own < frame.position(all_)) & (rank < count), [&] {
      Int isSecond = (round & 1) != 0;
      Elements from = copy(frame, isSecond);
      Element element = from.at(own);
      Int others = min(min(run, count), length - min(other, length));
      Int before =
          countBefore(frame, from, (row * length) + other, others, element.key, other < start);
      place(frame, length <= run * 2, ~isSecond, row, min(start, other), rank + before, element);
    });
  }

  static Int countBefore(ThreadFrame &frame, const Elements &from, Int first, Int count, Int key,
                         Int countsEqual) {
    auto bisect = [&] {
      return frame.repeat({frame.index(0), count}, [&](ValueRange bounds) {
        Int low = frame.wrap(bounds[0]), high = frame.wrap(bounds[1]), middle = (low + high) / 2;
        Int found = from.keyAt(first + middle);
        Int isBefore = (found < key) | (countsEqual & (found == key));
        low = isBefore.choose(middle + 1, low);
        high = isBefore.choose(high, middle);
        return Values{low < high, low, high};
      });
    };
    return frame.wrap(frame.branch(count != 0, bisect, [&] { return Values(2, count); }).front());
  }

  const Sort &sort_;
  Variant &variant_;
  SymInt all_, merges_;
  /// The length of the first runs: a power of two.
  SymInt run_ = 2;
  std::array<SymInt, 2> keys_, positions_;
  SymInt tickets_;
};

} // namespace

void Sort::addPhases(Variant &variant) const { Sorter(*this, variant).addPhases(); }

} // namespace atenc::cuda
