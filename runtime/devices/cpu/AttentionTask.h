#pragma once

#include "runtime/devices/cpu/AttentionMasks.h"
#include "runtime/program/Library.h"

#include <utility>

namespace atenc::runtime::cpu {

/// Computes attention for one block of one head's queries, with an online softmax over key blocks.
///
/// Queries are processed in panels two vectors wide, one query per lane, so the softmax needs no
/// horizontal reduction, and keys and values are never transposed. Everything is inlined into a
/// caller whose `target` attribute selects the instruction set.
template <int Lanes, int TileRows>
class AttentionTask {
  using Sizes = library::AttentionSizes;
  using Vector = FloatVector<Lanes>;
  using Index = std::int64_t;

  static constexpr Index panel = 2 * Index{Lanes}, keyBlock = Sizes::keyBlock;
  static constexpr float infinity = __builtin_inff();
  static_assert(panel <= Sizes::widestPanel && Sizes::widestPanel <= keyBlock);

public:
  ATENC_INLINE AttentionTask(void *const *buffers, const Sizes &sizes, Index task, void *scratch)
      : buffers_(buffers), sizes_(sizes), dtype_(static_cast<DType>(sizes.dtype)),
        keyPitch_(Sizes::pitchOf(sizes.features)),
        valuePitch_(Sizes::pitchOf(sizes.valueFeatures)) {
    Index blocks = (sizes.queries + sizes.queryBlock - 1) / sizes.queryBlock;
    firstQuery_ = task % blocks * sizes.queryBlock;
    count_ = std::min(sizes.queryBlock, sizes.queries - firstQuery_);
    member_ = task / blocks % sizes.members;
    group_ = task / blocks / sizes.members % sizes.groups;
    batch_ = task / blocks / sizes.members / sizes.groups;

    queries_ = static_cast<float *>(scratch);
    sums_ = queries_ + (sizes.queryBlock * keyPitch_);
    keys_ = sums_ + (sizes.queryBlock * valuePitch_);
    values_ = keys_ + (keyBlock * keyPitch_);
    scores_ = values_ + (keyBlock * valuePitch_);
    maskRows_ = scores_ + (keyBlock * panel);
    bias_ = maskRows_ + (keyBlock * panel);
    peaks_ = bias_ + (keyBlock * panel);
    totals_ = peaks_ + sizes.queryBlock;
  }

  ATENC_INLINE void run() {
    Index padded = (count_ + panel - 1) / panel * panel;
    std::fill_n(sums_, padded * valuePitch_, 0.F);
    std::fill_n(peaks_, padded, -infinity);
    std::fill_n(totals_, padded, 0.F);
    float largestQuery = loadQueries();
    // Each panel prefetches this many rows of the next block of keys and values.
    Index share = (keyBlock * panel / padded) + (keyBlock * panel % padded ? 1 : 0);

    Index endKey = endOfShownKeys();
    for (Index firstKey = 0; firstKey < endKey; firstKey += keyBlock) {
      Index keys = std::min(keyBlock, endKey - firstKey);
      bool isLoaded = false, isFinite = false;
      for (Index first = 0; first < count_; first += panel) {
        Block block{first, std::min(panel, count_ - first), firstKey, keys};
        Cover cover = coverOf(block);
        if (cover == Cover::All || (cover == Cover::Some && !loadMask(block)))
          continue;
        if (!std::exchange(isLoaded, true))
          isFinite = loadKeysAndValues(block, largestQuery);
        prefetchRows(firstKey + keyBlock + (first / panel * share), share);
        Masking masking = cover == Cover::None ? Masking::None
                          : isFinite           ? Masking::Add
                                               : Masking::Select;
        attendFromPanel(block, masking);
      }
    }
    storeResults();
  }

private:
  /// A tile of the score matrix. `firstQuery` is relative to the task's first query.
  struct Block {
    Index firstQuery, queries, firstKey, keys;
  };
  /// How much of a block the mask and causality hide or change.
  enum class Cover : std::uint8_t { None, Some, All };
  /// How to apply the mask. `Add` adds -infinity to hidden scores, which gives their values a
  /// weight of 0, and is correct only if scores and values are finite. `Select` skips hidden
  /// values.
  enum class Masking : std::uint8_t { None, Add, Select };

  ATENC_INLINE const std::byte *rowOf(int operand, Index row, DType dtype) const {
    const Sizes::Layout &layout = sizes_.layouts[operand];
    Index position = layout.offset + (batch_ * layout.batch) + (group_ * layout.group) +
                     (member_ * layout.member) + (row * layout.row);
    return static_cast<const std::byte *>(buffers_[operand]) + (position * bytesOf(dtype));
  }

  ATENC_INLINE void prefetchRows(Index first, Index count) const {
    constexpr Index cacheLine = 64;
    for (int operand : {1, 2}) {
      Index bytes = (operand == 1 ? sizes_.features : sizes_.valueFeatures) * bytesOf(dtype_);
      for (Index row = first; row < std::min(first + count, sizes_.keys); ++row)
        for (Index at = 0; at < bytes; at += cacheLine)
          __builtin_prefetch(rowOf(operand, row, dtype_) + at, /*rw=*/0, /*locality=*/2);
    }
  }

  /// Widens rows into `to` and pads them with zeros. Returns their largest magnitude, or a NaN.
  ATENC_INLINE float loadRows(int operand, Index first, Index rows, Index length, float *to,
                              Index pitch) const {
    const std::byte *from = rowOf(operand, first, dtype_);
    Index stride = sizes_.layouts[operand].row * bytesOf(dtype_);
    Magnitude<Lanes> largest;
    for (Index row = 0; row < rows; ++row, from += stride, to += pitch) {
      Index done = 0;
      if (dtype_ == DType::F32)
        for (; done + Lanes <= length; done += Lanes)
          largest.include(Vector::load(from + (done * 4)).store(to + done));
      if (done == pitch)
        continue;
      widenFloats(from, dtype_, length, to);
      std::fill(to + length, to + pitch, 0.F);
      for (; done < pitch; done += Lanes)
        largest.include(Vector::load(to + done));
    }
    return largest.value();
  }

  /// Returns whether the values are finite and the scores are guaranteed to be finite too.
  ATENC_INLINE bool loadKeysAndValues(const Block &block, float largestQuery) {
    float largestKey = loadRows(1, block.firstKey, block.keys, sizes_.features, keys_, keyPitch_);
    float largestValue =
        loadRows(2, block.firstKey, block.keys, sizes_.valueFeatures, values_, valuePitch_);
    return largestQuery * largestKey * static_cast<float>(keyPitch_) < infinity &&
           largestValue < infinity;
  }

  /// Scales the queries, and transposes each panel of them.
  ATENC_INLINE float loadQueries() {
    Vector scale = Vector::all(sizes_.scale());
    Magnitude<Lanes> largest;
    for (Index first = 0; first < count_; first += panel) {
      Index rows = std::min(panel, count_ - first);
      float *to = queries_ + (first * keyPitch_), *staged = keys_;
      loadRows(0, firstQuery_ + first, rows, sizes_.features, staged, keyPitch_);
      std::fill(staged + (rows * keyPitch_), staged + (panel * keyPitch_), 0.F);
      for (Index at = 0; at < rows * keyPitch_; at += Lanes)
        largest.include((Vector::load(staged + at) * scale).store(staged + at));
      transposeFloats(staged, panel, keyPitch_, to);
    }
    return largest.value();
  }

  ATENC_INLINE void storeResults() {
    auto *result = static_cast<std::byte *>(buffers_[sizes_.hasMask() ? 4 : 3]);
    Index heads = sizes_.groups * sizes_.members, head = (group_ * sizes_.members) + member_;
    for (Index first = 0; first < count_; first += panel) {
      float *rows = values_;
      transposeFloats(sums_ + (first * valuePitch_), valuePitch_, panel, rows);
      for (Index query = first; query < std::min(first + panel, count_); ++query) {
        Vector normalizer = Vector::all(totals_[query] == 0 ? 0 : 1 / totals_[query]);
        for (Index at = 0; at < valuePitch_; at += Lanes)
          (Vector::load(rows + at) * normalizer).store(rows + at);
        Index row = (((batch_ * sizes_.queries) + firstQuery_ + query) * heads) + head;
        narrowFloats(rows, sizes_.valueFeatures, dtype_,
                     result + (row * sizes_.valueFeatures * bytesOf(dtype_)));
        rows += valuePitch_;
      }
    }
  }

  /// No query of the task sees a key from here on. Most of a cache is often still empty, and its
  /// mask is quicker to scan by rows than by blocks.
  ATENC_INLINE Index endOfShownKeys() const {
    Index keys = sizes_.isCausal ? std::min(sizes_.keys, firstQuery_ + count_) : sizes_.keys;
    if (!sizes_.hasMask())
      return keys;
    Index end = 0;
    for (Index query = sizes_.layouts[3].row ? count_ : 1; query-- > 0 && end < keys;) {
      const std::byte *rest =
          rowOf(3, firstQuery_ + query, maskDType()) + (end * bytesOf(maskDType()));
      end += rangeNotHidden(rest, keys - end, maskDType()).second;
    }
    return end;
  }

  /// A float mask is not scanned: it counts as `Some` unless causality hides the whole block.
  ATENC_INLINE Cover coverOf(const Block &block) const {
    Index firstQuery = firstQuery_ + block.firstQuery;
    if (sizes_.isCausal && block.firstKey >= firstQuery + block.queries)
      return Cover::All;
    bool isCut = sizes_.isCausal && block.firstKey + block.keys > firstQuery + 1;
    if (!sizes_.hasMask())
      return isCut ? Cover::Some : Cover::None;
    if (maskDType() != DType::Bool)
      return Cover::Some;
    const Sizes::Layout &layout = sizes_.layouts[3];
    const auto *flags = reinterpret_cast<const std::uint8_t *>(rowOf(3, firstQuery, DType::Bool));
    auto [any, all] = summarizeFlags(flags + block.firstKey, layout.row ? block.queries : 1,
                                     block.keys, layout.row);
    if (!any)
      return Cover::All;
    return all && !isCut ? Cover::None : Cover::Some;
  }

  ATENC_INLINE DType maskDType() const { return static_cast<DType>(sizes_.maskDType); }

  /// Fills `bias_` with what the mask and causality add to each score, laid out as the scores are.
  /// Returns false if the mask alone hides them all.
  ATENC_INLINE bool loadMask(const Block &block) {
    float *rows = maskRows_;
    int visible = sizes_.hasMask() ? 0 : 1;
    if (!sizes_.hasMask() || block.keys < keyBlock || block.queries < panel)
      std::fill_n(rows, panel * keyBlock, 0.F);
    for (Index query = 0; sizes_.hasMask() && query < block.queries; ++query) {
      const std::byte *from = rowOf(3, firstQuery_ + block.firstQuery + query, maskDType()) +
                              (block.firstKey * bytesOf(maskDType()));
      float *to = rows + (query * keyBlock);
      if (maskDType() != DType::Bool)
        widenFloats(from, maskDType(), block.keys, to);
      else
        for (Index key = 0; key < block.keys; ++key)
          to[key] = from[key] != std::byte{0} ? 0.F : -infinity;
      for (Index key = 0; key < block.keys; ++key)
        visible |= to[key] != -infinity ? 1 : 0;
    }
    transposeFloats(rows, panel, keyBlock, bias_);
    for (Index key = 0; sizes_.isCausal && key < block.keys; ++key)
      std::fill_n(
          bias_ + (key * panel),
          std::clamp<Index>(block.firstKey + key - firstQuery_ - block.firstQuery, 0, panel),
          -infinity);
    return visible != 0;
  }

  /// to[row] = to[row] * kept + the sum over k of scalars[row, k] * vectors[k], for one tile.
  template <int Rows, bool Accumulates>
  ATENC_INLINE static void multiplyTile(const float *scalars, Index rowStride, Index depthStride,
                                        const float *vectors, Index depth, float *to,
                                        const Vector *kept) {
    Vector sums[Rows][2];
    ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
      float *old = to + (row * panel);
      sums[row][0] = Accumulates ? Vector::load(old) * kept[0] : Vector::all(0);
      sums[row][1] = Accumulates ? Vector::load(old + Lanes) * kept[1] : Vector::all(0);
    }
    _Pragma("GCC unroll 4") for (Index k = 0; k < depth; ++k) {
      Vector low = Vector::load(vectors), high = Vector::load(vectors + Lanes);
      ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
        Vector scalar = Vector::all(scalars[row * rowStride]);
        sums[row][0] = multiplyAdd(scalar, low, sums[row][0]);
        sums[row][1] = multiplyAdd(scalar, high, sums[row][1]);
      }
      scalars += depthStride;
      vectors += panel;
    }
    ATENC_UNROLL for (int row = 0; row < Rows; ++row) {
      sums[row][0].store(to + (row * panel));
      sums[row][1].store(to + (row * panel) + Lanes);
    }
  }

  /// `multiplyTile` for any number of rows. The remainder uses successively smaller tiles.
  template <bool Accumulates, int Rows = TileRows>
  ATENC_INLINE static void multiply(const float *scalars, Index rows, Index rowStride,
                                    Index depthStride, const float *vectors, Index depth, float *to,
                                    const Vector *kept) {
    // Split 8 rows as 4 + 4, not 6 + 2: a 2-row tile cannot hide the multiply-add latency.
    for (; rows >= Rows && (Rows <= 4 || rows != Rows + 2); rows -= Rows) {
      multiplyTile<Rows, Accumulates>(scalars, rowStride, depthStride, vectors, depth, to, kept);
      scalars += Rows * rowStride;
      to += Rows * panel;
    }
    if constexpr (Rows > 1)
      multiply<Accumulates, (Rows > 4 ? 4 : Rows / 2)>(scalars, rows, rowStride, depthStride,
                                                       vectors, depth, to, kept);
  }

  /// Adds a block's weighted values to a panel's sums, skipping the masked-out keys.
  ATENC_INLINE void addShownValues(const Block &block, float *sums, const Vector *kept) const {
    for (Index feature = 0; feature < sizes_.valueFeatures; ++feature) {
      for (Index half = 0; half < 2; ++half, sums += Lanes) {
        Vector sum = Vector::load(sums) * kept[half];
        for (Index key = 0, at = half * Lanes; key < block.keys; ++key, at += panel) {
          Vector value = Vector::all(values_[(key * valuePitch_) + feature]);
          sum = multiplyAdd(value.replacingWhere(Vector::load(bias_ + at), -infinity, 0),
                            Vector::load(scores_ + at), sum);
        }
        sum.store(sums);
      }
    }
  }

  ATENC_INLINE void attendFromPanel(const Block &block, Masking masking) {
    multiply<false>(keys_, block.keys, keyPitch_, 1, queries_ + (block.firstQuery * keyPitch_),
                    sizes_.features, scores_, nullptr);
    Index size = block.keys * panel;
    for (Index at = 0; masking != Masking::None && at < size; at += Lanes) {
      Vector bias = Vector::load(bias_ + at);
      (Vector::load(scores_ + at) + bias)
          .replacingWhere(bias, -infinity, -infinity)
          .store(scores_ + at);
    }

    float *peaks = peaks_ + block.firstQuery, *totals = totals_ + block.firstQuery;
    Vector peak[2] = {Vector::load(peaks), Vector::load(peaks + Lanes)};
    for (Index at = 0; at < size; at += panel) {
      peak[0] = larger(peak[0], Vector::load(scores_ + at));
      peak[1] = larger(peak[1], Vector::load(scores_ + at + Lanes));
    }
    Vector shift[2] = {softmaxShiftFor(peak[0]), softmaxShiftFor(peak[1])};
    Vector total[2] = {Vector::all(0), Vector::all(0)}, kept[2];
    for (float *row = scores_; row < scores_ + size; row += panel) {
      ATENC_UNROLL for (Index half = 0; half < 2; ++half) {
        float *at = row + (half * Lanes);
        total[half] = total[half] + expOfNonPositive(Vector::load(at) - shift[half]).store(at);
      }
    }
    ATENC_UNROLL for (Index half = 0; half < 2; ++half) {
      Index at = half * Lanes;
      kept[half] = expOfNonPositive(Vector::load(peaks + at) - shift[half]);
      multiplyAdd(Vector::load(totals + at), kept[half], total[half]).store(totals + at);
      peak[half].store(peaks + at);
    }
    float *sums = sums_ + (block.firstQuery * valuePitch_);
    if (masking == Masking::Select)
      addShownValues(block, sums, kept);
    else
      multiply<true>(values_, sizes_.valueFeatures, 1, valuePitch_, scores_, block.keys, sums,
                     kept);
  }

  void *const *buffers_;
  const Sizes &sizes_;
  DType dtype_;
  Index keyPitch_, valuePitch_;
  Index batch_, group_, member_, firstQuery_, count_;
  /// Per query: its scaled features, its output accumulator, and its running softmax maximum and
  /// denominator. `queries_` and `sums_` are transposed within each panel.
  float *queries_, *sums_, *peaks_, *totals_;
  /// For one block of keys.
  float *keys_, *values_, *scores_, *maskRows_, *bias_;
};

/// The body of the attention `KernelFunction`: runs the tasks [begin, end).
template <int Lanes, int TileRows>
ATENC_INLINE inline void attend(void *const *buffers, const std::int64_t *words, std::int64_t begin,
                                std::int64_t end, void *scratch) {
  library::AttentionSizes sizes;
  std::memcpy(static_cast<void *>(&sizes), words, sizeof sizes);
  for (std::int64_t task = begin; task < end; ++task)
    AttentionTask<Lanes, TileRows>(buffers, sizes, task, scratch).run();
}

} // namespace atenc::runtime::cpu
