#pragma once

#include "runtime/simulators/ptx/Kernel.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace atenc::runtime::cuda::emulator {

/// A 16-bit float format with `fractionBits` bits of mantissa.
template <int fractionBits>
struct HalfFormat {
  static constexpr int bias = (1 << (14 - fractionBits)) - 1;
  static constexpr std::uint32_t infinity = 0x7fff >> fractionBits << fractionBits;

  static double widen(std::uint16_t bits) {
    std::uint32_t magnitude = bits & 0x7fff;
    // Placed like this, the bits are a double that is too small by a constant factor.
    constexpr auto scale = std::bit_cast<double>(std::uint64_t{2 * 1023 - bias} << 52);
    double value = std::bit_cast<double>(std::uint64_t{magnitude} << (52 - fractionBits)) * scale;
    if (magnitude >= infinity)
      value = magnitude == infinity ? std::numeric_limits<double>::infinity()
                                    : std::numeric_limits<double>::quiet_NaN();
    return bits >> 15 ? -value : value;
  }

  static std::uint16_t narrow(double value, Rounding rounding = Rounding::Nearest) {
    if (value != value)
      return 0x7fff;
    auto bits = std::bit_cast<std::uint64_t>(value);
    bool isNegative = bits >> 63;
    int biased = static_cast<int>(bits >> 52 & 0x7ff), exponent = biased - 1023 + bias;
    std::uint64_t significand = bits << 12 >> 12 | std::uint64_t{biased != 0} << 52;
    int dropped = std::min(52 - fractionBits + std::max(1 - exponent, 0), 60);
    std::uint64_t rest = significand & ((std::uint64_t{1} << dropped) - 1);
    // The significand's leading one adds the last 1 to the exponent, and a carry adds another.
    std::uint64_t magnitude =
        (std::uint64_t(std::max(exponent - 1, 0)) << fractionBits) + (significand >> dropped);
    bool isAway = rounding == (isNegative ? Rounding::Down : Rounding::Up);
    if (rounding == Rounding::Nearest)
      magnitude += rest + (magnitude & 1) > std::uint64_t{1} << (dropped - 1);
    else
      magnitude += isAway && rest;
    bool reachesInfinity = rounding == Rounding::Nearest || isAway || biased == 0x7ff;
    return isNegative << 15 | std::min<std::uint64_t>(magnitude, infinity - !reachesInfinity);
  }
};

using F16 = HalfFormat<10>;
using BF16 = HalfFormat<7>;

} // namespace atenc::runtime::cuda::emulator
