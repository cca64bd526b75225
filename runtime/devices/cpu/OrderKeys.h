#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>

/// Sorting and selection of keys whose high 32 bits are a value, and whose low ones are a position.
/// The keys come in the order of their positions. `spare` has room for as many again.
namespace atenc::runtime::cpu {

using Keys = std::span<std::uint64_t>;

/// The counts of a digit of this many bits fit in the L1 cache.
inline constexpr int digitBits = 11;
using DigitCounts = std::array<std::uint32_t, 1U << digitBits>;

/// With fewer keys, clearing and summing the counts costs more than comparisons do.
inline constexpr std::size_t minKeysForRadix = 256;

inline std::size_t digitOf(std::uint64_t key, int shift) {
  return (key >> shift) % (1U << digitBits);
}

/// A radix sort from the lowest digit. Returns the sorted keys, which may be in `spare`.
inline Keys sortKeys(Keys keys, std::uint64_t *spare) {
  if (keys.size() < minKeysForRadix) {
    std::ranges::sort(keys);
    return keys;
  }
  constexpr std::array shifts{32, 32 + digitBits, 32 + (2 * digitBits)};
  std::array<DigitCounts, shifts.size()> counts{};
  for (std::uint64_t key : keys)
    for (std::size_t digit = 0; digit < shifts.size(); ++digit)
      ++counts[digit][digitOf(key, shifts[digit])];
  for (std::size_t digit = 0; digit < shifts.size(); ++digit) {
    DigitCounts &next = counts[digit];
    if (next[digitOf(keys[0], shifts[digit])] == keys.size())
      continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (std::uint64_t key : keys)
      spare[next[digitOf(key, shifts[digit])]++] = key;
    keys = {std::exchange(spare, keys.data()), keys.size()};
  }
  return keys;
}

/// Where the keys of `chunk` start in each digit's bucket, given the counts of all chunks.
inline DigitCounts bucketStarts(std::span<const DigitCounts> counts, std::size_t chunk) {
  DigitCounts starts{};
  std::uint32_t total = 0;
  for (std::size_t digit = 0; digit < starts.size(); ++digit) {
    starts[digit] = total;
    for (std::size_t each = 0; each < counts.size(); ++each) {
      starts[digit] += each < chunk ? counts[each][digit] : 0;
      total += counts[each][digit];
    }
  }
  return starts;
}

/// Moves the smallest `count` keys to the front, with the largest of them last. Each round counts a
/// digit, from the highest, and goes on with the keys that share it with that last one.
inline void selectKeys(Keys keys, std::uint64_t *spare, std::size_t count) {
  for (int shift = 64 - digitBits; shift >= 0 && keys.size() >= minKeysForRadix;
       shift -= digitBits) {
    DigitCounts counts{};
    for (std::uint64_t key : keys)
      ++counts[digitOf(key, shift)];
    std::size_t wanted = 0, lower = 0, equal = 0;
    for (; counts[wanted] < count; ++wanted)
      count -= counts[wanted];
    for (std::uint64_t key : keys) {
      keys[lower] = spare[equal] = key;
      lower += digitOf(key, shift) < wanted;
      equal += digitOf(key, shift) == wanted;
    }
    keys = keys.subspan(lower, equal);
    std::copy_n(spare, equal, keys.begin());
  }
  std::ranges::nth_element(keys, keys.begin() + static_cast<std::ptrdiff_t>(count - 1));
}

} // namespace atenc::runtime::cpu
