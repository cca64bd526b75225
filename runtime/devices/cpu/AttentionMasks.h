#pragma once

#include "runtime/devices/cpu/FloatVectors.h"

/// Scans of an attention mask, for the keys that need not be read.
namespace atenc::runtime::cpu {

/// The part of a mask's row that is left after cutting off whole cache lines of hidden keys.
ATENC_INLINE inline std::pair<std::int64_t, std::int64_t>
rangeNotHidden(const std::byte *mask, std::int64_t keys, DType dtype) {
  using Index = std::int64_t;
  constexpr Index cacheLine = 64;
  // Eight bytes of false, or of -infinity.
  std::uint64_t hidden = dtype == DType::Bool  ? 0
                         : dtype == DType::F32 ? 0xFF80'0000'FF80'0000
                         : dtype == DType::F16 ? 0xFC00'FC00'FC00'FC00
                                               : 0xFF80'FF80'FF80'FF80;
  Index width = bytesOf(dtype), first = 0, end = keys * width;
  auto isHidden = [&](Index at, auto bytes) __attribute__((always_inline)) {
    std::uint64_t differences = 0;
    for (Index word = 0; word < bytes; word += sizeof hidden) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, mask + at + word, sizeof bits);
      differences |= bits ^ hidden;
    }
    return differences == 0;
  };
  auto cutOff = [&](auto bytes) __attribute__((always_inline)) {
    while (end - first >= bytes && isHidden(end - bytes, bytes))
      end -= bytes;
    while (end - first >= bytes && isHidden(first, bytes))
      first += bytes;
  };
  cutOff(std::integral_constant<Index, 8 * cacheLine>());
  cutOff(std::integral_constant<Index, cacheLine>());
  return {first / width, end / width};
}

/// Whether any byte of a matrix is nonzero, and whether all of them are nonzero.
ATENC_INLINE inline std::pair<bool, bool> summarizeFlags(const std::uint8_t *flags,
                                                         std::int64_t rows, std::int64_t columns,
                                                         std::int64_t pitch) {
  using Bytes [[gnu::vector_size(16)]] = std::uint8_t;
  Bytes highest{}, lowest = ~Bytes{};
  bool any = false, all = true;
  for (std::int64_t row = 0; row < rows; ++row, flags += pitch) {
    std::int64_t column = 0;
    for (Bytes bytes; column + 16 <= columns; column += 16) {
      std::memcpy(&bytes, flags + column, sizeof bytes);
      highest |= bytes;
      lowest = bytes < lowest ? bytes : lowest;
    }
    for (; column < columns; ++column) {
      any |= flags[column] != 0;
      all &= flags[column] != 0;
    }
  }
  return {any || std::bit_cast<__uint128_t>(highest) != 0,
          all && std::bit_cast<__uint128_t>(lowest == 0) == 0};
}

} // namespace atenc::runtime::cpu
