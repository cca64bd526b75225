#pragma once

#include "runtime/devices/cpu/AttentionMasks.h"
#include "runtime/program/Library.h"

namespace atenc::runtime::cpu {

/// Attention for a few queries, as in decoding, where reading the keys and values is the main cost.
///
/// A task takes one group's heads, so it reads each key once for all of them, and one split of the
/// keys that the mask shows. It reads them where they lie, with vectors along the features. A *row*
/// is one query of one head. Everything is inlined, as in `AttentionTask`.
template <int Lanes>
class SplitAttention {
  using Sizes = library::AttentionSizes;
  using Vector = FloatVector<Lanes>;
  using Index = std::int64_t;

  static constexpr Index pair = 2 * Index{Lanes}, keyBlock = Sizes::splitKeyBlock;
  static constexpr Index minKeysInSplit = 2 * keyBlock, cacheLine = 64;
  static constexpr float infinity = __builtin_inff();
  enum Operand : std::uint8_t { Query, Key, Value, Mask };

public:
  ATENC_INLINE SplitAttention(void *const *buffers, const std::int64_t *words, void *shared,
                              void *scratch)
      : buffers_(buffers), splits_(words[sizeof(Sizes) / sizeof(Index)]),
        shared_(static_cast<float *>(shared)), queries_(static_cast<float *>(scratch)) {
    std::memcpy(static_cast<void *>(&sizes_), words, sizeof sizes_);
    dtype_ = static_cast<DType>(sizes_.dtype);
    rows_ = sizes_.queries * sizes_.members;
    keyPitch_ = roundUp(sizes_.features, pair);
    valuePitch_ = roundUp(sizes_.valueFeatures, pair);
    partialPitch_ = valuePitch_ + Sizes::softmaxFloats;
    ownPartials_ = queries_ + (rows_ * keyPitch_);
    staged_ = ownPartials_ + (rows_ * partialPitch_);
    bias_ = staged_ + (keyBlock * (keyPitch_ + valuePitch_));
    scores_ = bias_ + keyBlock;
    readsInPlace_ =
        dtype_ != DType::F16 && keyPitch_ == sizes_.features && valuePitch_ == sizes_.valueFeatures;
    isWoven_ = readsInPlace_ && dtype_ == DType::BF16;
  }

  ATENC_INLINE void attend(Index task) {
    enterGroup(task / splits_);
    auto [first, end] = shownKeys();
    Index share =
        std::max(roundUp((end - first + splits_ - 1) / splits_, keyBlock), minKeysInSplit);
    first += task % splits_ * share;
    end = std::min(end, first + share);
    float *partials = splits_ > 1 ? partialsOf(task) : ownPartials_;
    // A split without keys says so in its first row, and leaves the rest alone.
    partials[valuePitch_ + isFilled] = first < end ? 1 : 0;
    if (first >= end && splits_ > 1)
      return;

    for (Index row = 0; row < rows_; ++row) {
      loadQuery(row);
      float *partial = partials + (row * partialPitch_);
      std::fill_n(partial, valuePitch_, 0.F);
      partial[valuePitch_ + peak] = -infinity;
      partial[valuePitch_ + total] = 0;
    }
    Index alike = rowsWithOneMask();
    for (; first < end; first += keyBlock)
      for (Index row = 0; row < rows_; row += alike)
        if (Index count = listKeys(row, first, std::min(first + keyBlock, end)))
          isWoven_ ? attendToBlock<true>(row, row + alike, count, partials)
                   : attendToBlock<false>(row, row + alike, count, partials);
    if (splits_ == 1)
      storeResults(partials);
  }

  ATENC_INLINE void merge(Index group) {
    enterGroup(group);
    for (Index row = 0; row < rows_; ++row) {
      auto forEachSplit = [&](auto visit) __attribute__((always_inline)) {
        for (Index task = group * splits_; task < (group + 1) * splits_; ++task)
          if (partialsOf(task)[valuePitch_ + isFilled] != 0)
            visit(partialsOf(task) + (row * partialPitch_));
      };
      float *merged = ownPartials_ + (row * partialPitch_), highest = -infinity, sum = 0;
      std::fill_n(merged, valuePitch_, 0.F);
      forEachSplit([&](const float *partial) __attribute__((always_inline)) {
        highest = std::max(highest, partial[valuePitch_ + peak]);
      });
      forEachSplit([&](const float *partial) __attribute__((always_inline)) {
        Vector weight = expOfNonPositive(Vector::all(partial[valuePitch_ + peak]) -
                                         softmaxShiftFor(Vector::all(highest)));
        sum += weight.lanes[0] * partial[valuePitch_ + total];
        for (Index at = 0; at < valuePitch_; at += Lanes)
          multiplyAdd(Vector::load(partial + at), weight, Vector::load(merged + at))
              .store(merged + at);
      });
      merged[valuePitch_ + total] = sum;
    }
    storeResults(ownPartials_);
  }

private:
  /// A row's partial result is its weighted values, and then these.
  static constexpr Index peak = 0, total = 1, isFilled = 2;

  static constexpr Index roundUp(Index count, Index unit) {
    return (count + unit - 1) / unit * unit;
  }

  ATENC_INLINE float *partialsOf(Index task) const {
    return shared_ + (task * rows_ * partialPitch_);
  }

  ATENC_INLINE void enterGroup(Index number) {
    batch_ = number / sizes_.groups;
    group_ = number % sizes_.groups;
  }

  ATENC_INLINE DType dtypeOf(Operand operand) const {
    return operand == Mask ? static_cast<DType>(sizes_.maskDType) : dtype_;
  }

  /// `line` is the query, or the key.
  ATENC_INLINE const std::byte *lineOf(Operand operand, Index member, Index line) const {
    const Sizes::Layout &layout = sizes_.layouts[operand];
    Index position = layout.offset + (batch_ * layout.batch) + (group_ * layout.group) +
                     (member * layout.member) + (line * layout.row);
    return static_cast<const std::byte *>(buffers_[operand]) +
           (position * bytesOf(dtypeOf(operand)));
  }

  ATENC_INLINE const std::byte *rowOf(Operand operand, Index row) const {
    return lineOf(operand, row % sizes_.members, row / sizes_.members);
  }

  /// How many consecutive rows see the same keys and values, with the same bias.
  ATENC_INLINE Index rowsWithOneMask() const {
    const auto &layouts = sizes_.layouts;
    if (layouts[Key].member || layouts[Value].member || (sizes_.hasMask() && layouts[Mask].member))
      return 1;
    return sizes_.isCausal || (sizes_.hasMask() && layouts[Mask].row) ? sizes_.members : rows_;
  }

  /// The range from the first key that any row sees to the last.
  ATENC_INLINE std::pair<Index, Index> shownKeys() {
    Index keys = sizes_.isCausal ? std::min(sizes_.keys, sizes_.queries) : sizes_.keys;
    if (!sizes_.hasMask())
      return {0, keys};
    // Groups, and a group's splits, mostly have the same mask.
    if (std::exchange(scannedMask_, rowOf(Mask, 0)) == rowOf(Mask, 0))
      return shown_;
    shown_ = {keys, 0};
    for (Index row = 0; row < rows_; row += rowsWithOneMask()) {
      auto [first, end] = rangeNotHidden(rowOf(Mask, row), keys, dtypeOf(Mask));
      if (first < end)
        shown_ = {std::min(shown_.first, first), std::max(shown_.second, end)};
    }
    return shown_ = {std::min(shown_.first, shown_.second), shown_.second};
  }

  /// Two vectors of a line's features. With `Woven`, those are the even and the odd of its bf16s.
  template <bool Woven>
  ATENC_INLINE static std::array<Vector, 2> loadPair(const std::byte *line, Index feature) {
    if constexpr (Woven) {
      using Integers = typename Vector::Integers;
      auto words = reinterpret_cast<Integers>(Vector::load(line + (2 * feature)).lanes);
      return {Vector{reinterpret_cast<typename Vector::Floats>(words << 16)},
              Vector{reinterpret_cast<typename Vector::Floats>(words & -0x10000)}};
    } else {
      return {Vector::load(line + (4 * feature)), Vector::load(line + (4 * (feature + Lanes)))};
    }
  }

  ATENC_INLINE const std::byte *widenLine(const std::byte *from, Index length, float *to) const {
    widenFloats(from, dtype_, length, to);
    std::fill(to + length, to + roundUp(length, pair), 0.F);
    return reinterpret_cast<const std::byte *>(to);
  }

  /// Scales it, and leaves its features in the order in which `loadPair` gives a key's.
  ATENC_INLINE void loadQuery(Index row) {
    float *to = queries_ + (row * keyPitch_);
    const std::byte *from = rowOf(Query, row);
    if (!readsInPlace_)
      from = widenLine(from, sizes_.features, to);
    Vector scale = Vector::all(sizes_.scale());
    for (Index at = 0; at < keyPitch_; at += pair) {
      auto [low, high] = isWoven_ ? loadPair<true>(from, at) : loadPair<false>(from, at);
      (low * scale).store(to + at);
      (high * scale).store(to + at + Lanes);
    }
  }

  /// Fills `keys_`, `values_` and `bias_` for those of the keys from `first` up to `end` that `row`
  /// sees, and returns their number. The rest of a block scores -infinity.
  ATENC_INLINE Index listKeys(Index row, Index first, Index end) {
    if (sizes_.isCausal)
      end = std::clamp<Index>((row / sizes_.members) + 1, first, end);
    Index length = end - first, count = 0;
    const std::byte *mask =
        sizes_.hasMask() ? rowOf(Mask, row) + (first * bytesOf(dtypeOf(Mask))) : nullptr;
    if (!mask)
      std::fill_n(bias_, length, 0.F);
    else if (dtypeOf(Mask) != DType::Bool)
      widenFloats(mask, dtypeOf(Mask), length, bias_);
    else
      for (Index key = 0; key < length; ++key)
        bias_[key] = mask[key] != std::byte{0} ? 0.F : -infinity;

    const std::byte *key = lineOf(Key, row % sizes_.members, first);
    const std::byte *value = lineOf(Value, row % sizes_.members, first);
    Index keyStride = sizes_.layouts[Key].row * bytesOf(dtype_);
    Index valueStride = sizes_.layouts[Value].row * bytesOf(dtype_);
    for (Index at = 0; at < length; ++at, key += keyStride, value += valueStride) {
      keys_[count] = key;
      values_[count] = value;
      bias_[count] = bias_[at];
      count += bias_[at] != -infinity ? 1 : 0;
    }
    nextBlock_ = readsInPlace_ ? keyBlock * keyStride : 0;
    for (Index at = 0; !readsInPlace_ && at < count; ++at) {
      float *to = staged_ + (at * (keyPitch_ + valuePitch_));
      keys_[at] = widenLine(keys_[at], sizes_.features, to);
      values_[at] = widenLine(values_[at], sizes_.valueFeatures, to + keyPitch_);
    }
    if (count > 0)
      std::fill(keys_.begin() + count, keys_.begin() + roundUp(count, 4), keys_[0]);
    return count;
  }

  template <bool Woven>
  ATENC_INLINE void attendToBlock(Index row, Index end, Index count, float *partials) {
    // Three rows take 12 accumulators, which is all that AVX2 has room for.
    for (; end - row >= 3 && end - row != 4; row += 3)
      attendFromRows<Woven, 3>(row, count, partials);
    for (; end - row >= 2; row += 2)
      attendFromRows<Woven, 2>(row, count, partials);
    if (row < end)
      attendFromRows<Woven, 1>(row, count, partials);
  }

  template <bool Woven, int Rows>
  ATENC_INLINE void attendFromRows(Index first, Index count, float *partials) {
    partials += first * partialPitch_;
    score<Woven, Rows>(queries_ + (first * keyPitch_), count);
    std::array<float, Rows> kept;
    for (int row = 0; row < Rows; ++row)
      kept[row] =
          weigh(scores_ + (row * keyBlock), count, partials + (row * partialPitch_) + valuePitch_);
    Index feature = 0;
    for (; feature + (2 * pair) <= valuePitch_; feature += 2 * pair)
      addValues<Woven, Rows, 2>(feature, count, kept.data(), partials);
    if (feature < valuePitch_)
      addValues<Woven, Rows, 1>(feature, count, kept.data(), partials);
  }

  /// The products of the queries with four keys at a time. It prefetches those keys' values.
  template <bool Woven, int Rows>
  ATENC_INLINE void score(const float *queries, Index count) {
    for (Index first = 0; first < count; first += 4) {
      Vector sums[Rows][4] = {};
      for (Index feature = 0; feature < keyPitch_; feature += pair) {
        ATENC_UNROLL for (int key = 0; key < 4; ++key) {
          auto [low, high] = loadPair<Woven>(keys_[first + key], feature);
          ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
            const float *query = queries + (row * keyPitch_) + feature;
            sums[row][key] = multiplyAdd(Vector::load(query), low, sums[row][key]);
            sums[row][key] = multiplyAdd(Vector::load(query + Lanes), high, sums[row][key]);
          }
        }
      }
      for (Index at = 0; at < valuePitch_ * (Woven ? 2 : 4); at += cacheLine) {
        ATENC_UNROLL for (int key = 0; key < 4; ++key)
            __builtin_prefetch(values_[first + key] + at);
      }
      ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
        (sumsOf(sums[row]) + FloatVector<4>::load(bias_ + first))
            .store(scores_ + (row * keyBlock) + first);
      }
    }
  }

  /// One step of the online softmax: turns scores into weights, and updates the row's `softmax`.
  /// Returns the factor for what the row has summed so far.
  ATENC_INLINE static float weigh(float *scores, Index count, float *softmax) {
    Index padded = roundUp(count, Lanes);
    std::fill(scores + count, scores + padded, -infinity);
    Vector before = Vector::all(softmax[peak]), highest = before, sum = Vector::all(0);
    for (Index at = 0; at < padded; at += Lanes)
      highest = larger(highest, Vector::load(scores + at));
    softmax[peak] = highest.largest(-infinity);
    Vector shift = softmaxShiftFor(Vector::all(softmax[peak]));
    for (Index at = 0; at < padded; at += Lanes)
      sum = sum + expOfNonPositive(Vector::load(scores + at) - shift).store(scores + at);
    float kept = expOfNonPositive(before - shift).lanes[0];
    softmax[total] = (softmax[total] * kept) + sum.sum();
    return kept;
  }

  /// Adds the weighted values to `Pairs` pairs of vectors of each row. It prefetches the next keys.
  template <bool Woven, int Rows, int Pairs>
  ATENC_INLINE void addValues(Index feature, Index count, const float *kept, float *partials) {
    constexpr Index width = Woven ? 2 : 4;
    Vector sums[Rows][2 * Pairs];
    auto placeOf = [&](int row, int vector) __attribute__((always_inline)) {
      return partials + (row * partialPitch_) + feature + (Index{vector} * Lanes);
    };
    ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
      ATENC_UNROLL for (int vector = 0; vector < 2 * Pairs; ++vector) {
        sums[row][vector] = Vector::load(placeOf(row, vector)) * Vector::all(kept[row]);
      }
    }
    for (Index key = 0; key < count; ++key) {
      ATENC_UNROLL for (Index at = 0; at < Pairs * pair * width; at += cacheLine) {
        __builtin_prefetch(keys_[key] + nextBlock_ + (feature * width) + at);
      }
      ATENC_UNROLL for (int part = 0; part < Pairs; ++part) {
        auto [low, high] = loadPair<Woven>(values_[key], feature + (part * pair));
        ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
          Vector weight = Vector::all(scores_[(row * keyBlock) + key]);
          sums[row][2 * part] = multiplyAdd(weight, low, sums[row][2 * part]);
          sums[row][(2 * part) + 1] = multiplyAdd(weight, high, sums[row][(2 * part) + 1]);
        }
      }
    }
    ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
      ATENC_UNROLL for (int vector = 0; vector < 2 * Pairs; ++vector) {
        sums[row][vector].store(placeOf(row, vector));
      }
    }
  }

  ATENC_INLINE void storeResults(const float *partials) {
    auto *result = static_cast<std::byte *>(buffers_[sizes_.hasMask() ? 4 : 3]);
    for (Index row = 0; row < rows_; ++row, partials += partialPitch_) {
      float sum = partials[valuePitch_ + total], normalizer = sum == 0 ? 0 : 1 / sum;
      for (Index first = 0; first < valuePitch_; first += pair) {
        const float *from = partials + first;
        float *to = staged_ + first;
        for (Index lane = 0; isWoven_ && lane < Lanes; ++lane) {
          to[2 * lane] = from[lane] * normalizer;
          to[(2 * lane) + 1] = from[Lanes + lane] * normalizer;
        }
        for (Index at = 0; !isWoven_ && at < pair; ++at)
          to[at] = from[at] * normalizer;
      }
      Index query = (batch_ * sizes_.queries) + (row / sizes_.members);
      Index head = (((query * sizes_.groups) + group_) * sizes_.members) + (row % sizes_.members);
      narrowFloats(staged_, sizes_.valueFeatures, dtype_,
                   result + (head * sizes_.valueFeatures * bytesOf(dtype_)));
    }
  }

  void *const *buffers_;
  Sizes sizes_;
  DType dtype_;
  Index splits_, rows_, keyPitch_, valuePitch_, partialPitch_, batch_ = 0, group_ = 0;
  /// Otherwise each block of keys and values is first widened and padded in `staged_`.
  bool readsInPlace_, isWoven_;
  /// The partial results of all tasks.
  float *shared_;
  /// The thread's scratch memory, in order.
  float *queries_, *ownPartials_, *staged_, *bias_, *scores_;
  /// The lines of the block's shown keys, and the distance from each key to one of the next block.
  std::array<const std::byte *, keyBlock> keys_{}, values_{};
  Index nextBlock_ = 0;
  /// The mask that `shown_` is the range of.
  const std::byte *scannedMask_ = nullptr;
  std::pair<Index, Index> shown_;
};

} // namespace atenc::runtime::cpu
