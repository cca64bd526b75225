// Each element becomes an unsigned key: an order-preserving encoding of its value in the high half,
// and its index in the low half. Keys are unique, so any sort is stable and compares without
// branches.

#include "runtime/devices/cpu/Sort.h"

#include "runtime/program/Library.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace atenc::runtime::cpu {
namespace {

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

/// Puts the smallest `count` keys first, in order.
template <typename Key>
void orderFirst(Key *keys, std::int64_t length, std::int64_t count) {
  // For a small `count`, partial_sort's heap rejects most keys with one comparison.
  constexpr std::int64_t keysPerHeapSlot = 32;
  if (count <= length / keysPerHeapSlot) {
    std::partial_sort(keys, keys + count, keys + length);
    return;
  }
  std::nth_element(keys, keys + count, keys + length);
  std::sort(keys, keys + count);
}

struct Rows {
  const std::byte *elements;
  std::int64_t *positions;
  std::int64_t length, count;
  bool descending;
};

template <typename Key, typename Bits, Bits (*OrderOf)(Bits)>
void sortRow(const Rows &rows, std::int64_t row, Key *keys) {
  static_assert(sizeof(Key) <= library::sortBytesPerElement);
  constexpr int half = sizeof(Key) * 4;
  const std::byte *elements = rows.elements + (row * rows.length * sizeof(Bits));
  const Bits flip = rows.descending ? std::numeric_limits<Bits>::max() : 0;
  for (std::int64_t i = 0; i < rows.length; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, elements + (i * sizeof bits), sizeof bits);
    keys[i] = (static_cast<Key>(OrderOf(bits) ^ flip) << half) | static_cast<Key>(i);
  }
  orderFirst(keys, rows.length, rows.count);
  std::transform(keys, keys + rows.count, rows.positions + (row * rows.count),
                 [](Key key) { return static_cast<std::int64_t>(key << half >> half); });
}

template <typename Bits, Bits (*OrderOf)(Bits)>
void sortRows(void *const *buffers, const std::int64_t *sizes, std::int64_t begin, std::int64_t end,
              void *, void *scratch, KernelFailure *) {
  const Rows rows{static_cast<const std::byte *>(buffers[0]),
                  static_cast<std::int64_t *>(buffers[1]), sizes[0], sizes[1], sizes[2] != 0};
  bool fitsWord = sizeof(Bits) <= 4 && rows.length <= std::numeric_limits<std::uint32_t>::max();
  for (std::int64_t row = begin; row < end && rows.count > 0; ++row) {
    if (fitsWord)
      sortRow<std::uint64_t, Bits, OrderOf>(rows, row, static_cast<std::uint64_t *>(scratch));
    else
      sortRow<__uint128_t, Bits, OrderOf>(rows, row, static_cast<__uint128_t *>(scratch));
  }
}

template <typename Bits>
constexpr KernelFunction sortSigned = sortRows<Bits, orderOfSigned<Bits>>;
template <typename Bits, Bits Infinity>
constexpr KernelFunction sortFloats = sortRows<Bits, orderOfFloat<Bits, Infinity>>;

} // namespace

KernelFunction findSortRoutine(std::string_view entry) {
  static constexpr std::pair<DType, KernelFunction> routines[] = {
      {DType::Bool, sortRows<std::uint8_t, orderOfBool>},
      {DType::U8, sortRows<std::uint8_t, orderOfUnsigned>},
      {DType::I8, sortSigned<std::uint8_t>},
      {DType::I16, sortSigned<std::uint16_t>},
      {DType::I32, sortSigned<std::uint32_t>},
      {DType::I64, sortSigned<std::uint64_t>},
      {DType::F16, sortFloats<std::uint16_t, 0x7C00>},
      {DType::BF16, sortFloats<std::uint16_t, 0x7F80>},
      {DType::F32, sortFloats<std::uint32_t, 0x7F80'0000>},
      {DType::F64, sortFloats<std::uint64_t, 0x7FF0'0000'0000'0000>}};
  for (auto [dtype, routine] : routines)
    if (entry == library::sortEntry(dtype))
      return routine;
  return nullptr;
}

} // namespace atenc::runtime::cpu
