#include "lib/targets/cuda/emit/LookBack.h"

#include "lib/targets/cuda/emit/Team.h"

using namespace mlir;
using atenc::kernel::Combiner;

namespace atenc::cuda {
namespace {

enum Status : uint8_t { Missing, Own, Inclusive };

/// An array of (status, value) slots that blocks publish to each other. Each 64-bit word holds the
/// status and 32 bits of the value, so words with equal statuses are consistent without a fence.
class Posts {
public:
  static constexpr int64_t bytesEach = 16;

  Posts(ThreadFrame &frame, const SymInt &offset, Int first, Type type)
      : frame_(frame), memory_(frame.scratch(offset)), first_(first), type_(type),
        words_(Code::bytesOf(type) > 4 ? 2 : 1) {}

  void put(Int position, Status status, Value value) const {
    Int bits = frame_.bitsIn(value).to(frame_.getI64Type());
    for (int64_t word : llvm::seq(words_))
      frame_.atomicStore(address(position, word), (bits >> (32 * word) << 32) | status);
  }

  /// The status and the value.
  Values look(Int position) const {
    Int low = frame_.atomicLoad(address(position, 0), frame_.getI64Type());
    Int status = low.to(frame_.getI32Type()), bits = low >> 32;
    if (words_ == 2) {
      Int high = frame_.atomicLoad(address(position, 1), frame_.getI64Type());
      status = (high.to(status.type()) == status).choose(status, Missing);
      bits = bits | (high >> 32 << 32);
    }
    return {status, frame_.fromBits(bits, type_)};
  }

private:
  Value address(Int position, int64_t word) const {
    return frame_.element(memory_, frame_.getI64Type(), ((first_ + position) * words_) + word);
  }

  ThreadFrame &frame_;
  Value memory_;
  Int first_;
  Type type_;
  int64_t words_;
};

/// Combines the totals of the earlier tiles in `tile`'s band. Each lane polls one tile.
Value earlierInBand(ThreadFrame &frame, const Posts &tiles, Int tile, Combiner combiner,
                    Value identity) {
  Int lane = frame.thread();
  auto wait = [&] {
    return frame.repeat(identity, [&](ValueRange) {
      Values published = tiles.look((tile / warpSize * warpSize) + lane);
      return Values{frame.wrap(published[0]) == Missing, published[1]};
    });
  };
  Values own = frame.branch(lane < tile % warpSize, wait, [&] { return Values{identity}; });
  return Team{warpSize}.combine(frame, combiner, own).front();
}

/// Combines the totals of the bands before `band`. Lane `i` polls band `band - 1 - i`.
Value earlierBands(ThreadFrame &frame, const Posts &bands, Int band, Combiner combiner,
                   Value identity) {
  Int lane = frame.thread();
  Int zero = frame.integer(frame.getI32Type(), 0);
  Values seen = frame.repeat({zero, identity}, [&](ValueRange) {
    Values published = frame.branch(
        lane < band, [&] { return bands.look(band - 1 - lane); },
        [&] { return Values{zero + Inclusive, identity}; });
    Int latest = frame.firstLaneWhere(frame.wrap(published[0]) == Inclusive);
    Int gap = frame.firstLaneWhere(frame.wrap(published[0]) == Missing);
    return Values{gap <= latest, latest, published[1]};
  });
  Int latest = frame.wrap(seen[0]);
  auto watchedBy = [&](Int other) {
    return frame.shuffle(seen[1], ThreadFrame::Partner::Numbered, other);
  };
  return frame
      .count(0, latest, 1, watchedBy(latest),
             [&](Int step, ValueRange sum) {
               return Values{
                   codegen::combine(frame, combiner, sum[0], watchedBy(latest - 1 - step))};
             })
      .front();
}

} // namespace

Int takeTicket(ThreadFrame &frame, Value counter) {
  return frame.wrap(frame.broadcast(frame.getI64Type(), 1, [&]() -> Value {
    return frame.update(LLVM::AtomicBinOp::add, counter, frame.i64(1));
  }));
}

LookBack::LookBack(Variant &variant, const SymInt &rows, const SymInt &tiles)
    : tiles_(tiles), bands_(ceilDiv(tiles, warpSize)),
      tileOffset_(variant.reserveScratch(rows * tiles_ * Posts::bytesEach)),
      bandOffset_(variant.reserveScratch(rows * bands_ * Posts::bytesEach)) {}

Value LookBack::totalBefore(ThreadFrame &frame, Int row, Int tile, Combiner combiner,
                            Value total) const {
  Type type = total.getType();
  return frame.broadcast(type, warpSize, [&] {
    Posts tiles(frame, tileOffset_, row * frame.position(tiles_), type);
    Posts bands(frame, bandOffset_, row * frame.position(bands_), type);
    Value identity = codegen::identityOf(frame, combiner, type);
    Int band = tile / warpSize, leads = frame.thread() == 0;
    Int closesBand = leads & (tile % warpSize == warpSize - 1);

    frame.when(leads, [&] { tiles.put(tile, Own, total); });
    Value near = earlierInBand(frame, tiles, tile, combiner, identity);
    Value ofBand = codegen::combine(frame, combiner, near, total);
    frame.when(closesBand, [&] { bands.put(band, Own, ofBand); });
    Value far = earlierBands(frame, bands, band, combiner, identity);
    frame.when(closesBand,
               [&] { bands.put(band, Inclusive, codegen::combine(frame, combiner, far, ofBand)); });
    return codegen::combine(frame, combiner, far, near);
  });
}

} // namespace atenc::cuda
