// Each element becomes an unsigned key: an order-preserving encoding of its value in the high half,
// and its index in the low half. Keys are unique, so any sort is stable and compares without
// branches.

#include "runtime/devices/cpu/Sort.h"

#include "runtime/devices/cpu/OrderKeys.h"
#include "runtime/program/Library.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

namespace atenc::runtime::cpu {
namespace {

using library::SortStep;

template <typename Bits>
constexpr Bits signBit = Bits{1} << (std::numeric_limits<Bits>::digits - 1);

std::uint8_t orderOfBool(std::uint8_t bits) { return bits != 0; }
std::uint8_t orderOfUnsigned(std::uint8_t bits) { return bits; }

template <typename Bits>
Bits orderOfSigned(Bits bits) {
  return bits ^ signBit<Bits>;
}

template <typename Bits, Bits Infinity>
Bits orderOfFloat(Bits bits) {
  Bits magnitude = bits & (signBit<Bits> - 1);
  if (magnitude > Infinity)
    return std::numeric_limits<Bits>::max();
  return bits & signBit<Bits> ? signBit<Bits> - magnitude : signBit<Bits> + magnitude;
}

template <typename Bits, Bits (*OrderOf)(Bits)>
class RowSorter {
  using Index = std::size_t;
  using Wide = __uint128_t;
  static_assert(sizeof(Wide) <= library::sortBytesPerElement);

public:
  RowSorter(void *const *buffers, const std::int64_t *sizes, Index row, void *scratch)
      : length_(sizes[0]), count_(sizes[1]), flip_(sizes[2] ? std::numeric_limits<Bits>::max() : 0),
        elements_(static_cast<const std::byte *>(buffers[0]) + (row * length_ * sizeof(Bits))),
        positions_(static_cast<std::int64_t *>(buffers[1]) + (row * count_)), scratch_(scratch) {}

  void runWhole(bool onlyLast) const {
    constexpr Index elementsPerResult = 32;
    bool isShort = length_ <= std::numeric_limits<std::uint32_t>::max();
    bool fitsWord = isShort && sizeof(Bits) <= 4;
    if (count_ <= length_ / elementsPerResult)
      fitsWord ? keepBest<std::uint64_t>() : keepBest<Wide>();
    else if (fitsWord)
      sortByDigits(onlyLast);
    else if (isShort && !onlyLast)
      sortByLeadingBits();
    else
      sortByComparing(onlyLast);
  }

  /// One chunk's part in a phase. The scratch has each chunk's counts, the keys, and room to sort.
  void runChunk(SortStep step, Index chunk) const {
    constexpr Index chunks = library::sortChunks;
    constexpr int shift =
        32 + std::clamp(std::numeric_limits<Bits>::digits - digitBits, 0, 32 - digitBits);
    static_assert(chunks * sizeof(DigitCounts) == library::sortCountBytes);
    std::span counts(static_cast<DigitCounts *>(scratch_), chunks);
    auto *keys = reinterpret_cast<std::uint64_t *>(counts.data() + chunks);
    Index begin = length_ * chunk / chunks, end = length_ * (chunk + 1) / chunks;
    if (step == SortStep::Count) {
      counts[chunk] = {};
      for (Index position = begin; position < end; ++position)
        ++counts[chunk][digitOf(keyAt<std::uint64_t>(position), shift)];
    } else if (step == SortStep::Distribute) {
      DigitCounts next = bucketStarts(counts, chunk);
      for (Index position = begin; position < end; ++position) {
        auto key = keyAt<std::uint64_t>(position);
        keys[next[digitOf(key, shift)]++] = key;
      }
    } else {
      // The chunk in which a bucket starts sorts all of it.
      DigitCounts starts = bucketStarts(counts, 0), ends = bucketStarts(counts, chunks);
      for (auto *start = std::ranges::lower_bound(starts, begin);
           start != starts.end() && *start < std::min(end, count_); ++start) {
        Keys bucket =
            sortKeys({keys + *start, keys + ends[start - starts.begin()]}, keys + length_ + *start);
        for (Index rank = *start; rank < std::min(*start + bucket.size(), count_); ++rank)
          positions_[rank] = static_cast<std::uint32_t>(bucket[rank - *start]);
      }
    }
  }

private:
  Bits orderAt(Index position) const {
    Bits bits = 0;
    std::memcpy(&bits, elements_ + (position * sizeof bits), sizeof bits);
    return OrderOf(bits) ^ flip_;
  }

  template <typename Key>
  Key keyAt(Index position) const {
    return (static_cast<Key>(orderAt(position)) << (sizeof(Key) * 4)) | position;
  }

  template <typename Key>
  std::span<Key> firstKeys(Index count) const {
    std::span keys(static_cast<Key *>(scratch_), count);
    for (Index position = 0; position < count; ++position)
      keys[position] = keyAt<Key>(position);
    return keys;
  }

  template <typename Key>
  void give(const Key *keys) const {
    constexpr int half = sizeof(Key) * 4;
    std::transform(keys, keys + count_, positions_,
                   [](Key key) { return static_cast<std::int64_t>(key << half >> half); });
  }

  /// For a few results. Most blocks have nothing that beats the worst so far, which vectors can
  /// tell.
  template <typename Key>
  void keepBest() const {
    constexpr Index block = 32;
    Key *best = firstKeys<Key>(count_).data();
    Index kept = count_;
    auto dropWorst = [&] {
      std::nth_element(best, best + count_ - 1, best + kept);
      kept = count_;
      return static_cast<Bits>(best[count_ - 1] >> (sizeof(Key) * 4));
    };
    Bits worst = dropWorst();
    for (Index first = count_; first < length_; first += block) {
      Bits beats = first + block > length_;
      if (!beats)
        for (Index position = first; position < first + block; ++position)
          beats |= orderAt(position) < worst;
      if (!beats)
        continue;
      for (Index position = first; position < std::min(first + block, length_); ++position) {
        best[kept] = keyAt<Key>(position);
        kept += orderAt(position) < worst;
      }
      if (kept >= 2 * count_)
        worst = dropWorst();
    }
    dropWorst();
    std::sort(best, best + count_);
    give(best);
  }

  void sortByDigits(bool onlyLast) const {
    Keys keys = firstKeys<std::uint64_t>(length_);
    if (onlyLast)
      selectKeys(keys, keys.data() + length_, count_);
    else
      keys = sortKeys(keys, keys.data() + length_);
    give(keys.data());
  }

  /// For 64 bits. Sorts by the first 32 in which the elements differ, and then each run of ties.
  void sortByLeadingBits() const {
    Bits least = orderAt(0), most = least;
    for (Index position = 0; position < length_; ++position) {
      least = std::min(least, orderAt(position));
      most = std::max(most, orderAt(position));
    }
    int shift = std::bit_width(static_cast<std::uint64_t>(most - least) >> 32);
    Keys keys(static_cast<std::uint64_t *>(scratch_), length_);
    for (Index position = 0; position < length_; ++position)
      keys[position] =
          (static_cast<std::uint64_t>(orderAt(position) - least) >> shift << 32) | position;
    keys = sortKeys(keys, keys.data() + length_);
    for (auto run = keys.begin(); shift > 0 && run != keys.end();) {
      auto end =
          std::find_if(run, keys.end(), [&](std::uint64_t key) { return (key ^ *run) >> 32 != 0; });
      std::ranges::sort(std::exchange(run, end), end, {}, [&](std::uint64_t key) {
        return keyAt<Wide>(static_cast<std::uint32_t>(key));
      });
    }
    give(keys.data());
  }

  void sortByComparing(bool onlyLast) const {
    Wide *keys = firstKeys<Wide>(length_).data();
    std::nth_element(keys, keys + count_ - 1, keys + length_);
    if (!onlyLast)
      std::sort(keys, keys + count_);
    give(keys);
  }

  Index length_, count_;
  Bits flip_;
  const std::byte *elements_;
  std::int64_t *positions_;
  void *scratch_;
};

template <typename Bits, Bits (*OrderOf)(Bits), SortStep Step>
void sortRows(void *const *buffers, const std::int64_t *sizes, std::int64_t begin, std::int64_t end,
              void *shared, void *scratch, KernelFailure *) {
  using Sorter = RowSorter<Bits, OrderOf>;
  std::int64_t rowBytes = library::sortCountBytes + (library::sortBytesPerElement * sizes[0]);
  for (std::int64_t task = begin; task < end && sizes[1] > 0; ++task) {
    if constexpr (Step == SortStep::Sort || Step == SortStep::Select) {
      Sorter(buffers, sizes, task, scratch).runWhole(Step == SortStep::Select);
    } else if constexpr (sizeof(Bits) <= 4) {
      std::int64_t row = task / library::sortChunks;
      Sorter(buffers, sizes, row, static_cast<std::byte *>(shared) + (row * rowBytes))
          .runChunk(Step, task % library::sortChunks);
    }
  }
}

/// One for each `SortStep`.
using Routines = std::array<KernelFunction, 5>;

template <typename Bits, Bits (*OrderOf)(Bits)>
constexpr Routines routinesFor{
    sortRows<Bits, OrderOf, SortStep::Sort>, sortRows<Bits, OrderOf, SortStep::Select>,
    sortRows<Bits, OrderOf, SortStep::Count>, sortRows<Bits, OrderOf, SortStep::Distribute>,
    sortRows<Bits, OrderOf, SortStep::Finish>};
template <typename Bits>
constexpr Routines sortSigned = routinesFor<Bits, orderOfSigned<Bits>>;
template <typename Bits, Bits Infinity>
constexpr Routines sortFloats = routinesFor<Bits, orderOfFloat<Bits, Infinity>>;

} // namespace

KernelFunction findSortRoutine(std::string_view entry) {
  static constexpr std::pair<DType, Routines> routines[] = {
      {DType::Bool, routinesFor<std::uint8_t, orderOfBool>},
      {DType::U8, routinesFor<std::uint8_t, orderOfUnsigned>},
      {DType::I8, sortSigned<std::uint8_t>},
      {DType::I16, sortSigned<std::uint16_t>},
      {DType::I32, sortSigned<std::uint32_t>},
      {DType::I64, sortSigned<std::uint64_t>},
      {DType::F16, sortFloats<std::uint16_t, 0x7C00>},
      {DType::BF16, sortFloats<std::uint16_t, 0x7F80>},
      {DType::F32, sortFloats<std::uint32_t, 0x7F80'0000>},
      {DType::F64, sortFloats<std::uint64_t, 0x7FF0'0000'0000'0000>}};
  for (const auto &[dtype, steps] : routines)
    for (std::size_t step = 0; step < steps.size(); ++step)
      if (entry == library::sortEntry(dtype, static_cast<SortStep>(step)))
        return steps[step];
  return nullptr;
}

} // namespace atenc::runtime::cpu
