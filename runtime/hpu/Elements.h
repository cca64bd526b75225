#pragma once

#include "atenc/DType.h"

#include <algorithm>
#include <bit>

namespace atenc::runtime::hpu {

/// How a dtype lies in memory, and the `Lane` that holds its value in a register of the simulator.
template <typename InMemory, typename InRegister>
struct PlainElement {
  using Stored = InMemory;
  using Lane = InRegister;
  static Lane load(Stored stored) { return stored; }
  static Stored store(Lane lane) { return static_cast<Stored>(lane); }
};

struct BoolElement : PlainElement<std::uint8_t, std::int32_t> {
  static Lane load(Stored stored) { return stored != 0; }
  static Stored store(Lane lane) { return lane & 1; }
};

// A NaN keeps what fits of its payload, since it may be the bits of integers.

struct Float16Element : PlainElement<std::uint16_t, float> {
  static Lane load(Stored stored) {
    if ((stored & 0x7FFF) > 0x7C00)
      return std::bit_cast<float>(((stored & 0x8000U) << 16) | 0x7F800000 |
                                  ((stored & 0x3FF) << 13));
    return std::bit_cast<_Float16>(stored);
  }
  static Stored store(Lane lane) {
    if (lane == lane)
      return std::bit_cast<Stored>(static_cast<_Float16>(lane));
    auto bits = std::bit_cast<std::uint32_t>(lane);
    return ((bits >> 16) & 0x8000) | 0x7C00 | std::max((bits >> 13) & 0x3FF, 1U);
  }
};

struct BFloat16Element : PlainElement<std::uint16_t, float> {
  static Lane load(Stored stored) { return std::bit_cast<float>(std::uint32_t{stored} << 16); }
  static Stored store(Lane lane) {
    auto bits = std::bit_cast<std::uint32_t>(lane);
    return lane != lane ? (bits >> 16) | !(bits & 0x7F0000)
                        : (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  }
};

/// Calls `body` with the element of `dtype`, which is not f64.
template <typename Body>
auto withElement(DType dtype, Body body) {
  switch (dtype) {
  case DType::Bool:
    return body(BoolElement());
  case DType::U8:
    return body(PlainElement<std::uint8_t, std::int32_t>());
  case DType::I8:
    return body(PlainElement<std::int8_t, std::int32_t>());
  case DType::I16:
    return body(PlainElement<std::int16_t, std::int32_t>());
  case DType::I32:
    return body(PlainElement<std::int32_t, std::int32_t>());
  case DType::I64:
    return body(PlainElement<std::int64_t, std::int64_t>());
  case DType::F16:
    return body(Float16Element());
  case DType::BF16:
    return body(BFloat16Element());
  default:
    return body(PlainElement<float, float>());
  }
}

constexpr std::int64_t laneBytesOf(DType dtype) { return dtype == DType::I64 ? 8 : 4; }

} // namespace atenc::runtime::hpu
