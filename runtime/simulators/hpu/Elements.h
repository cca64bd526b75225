#pragma once

#include "atenc/DType.h"
#include "runtime/base/Halves.h"

namespace atenc::runtime::hpu {

/// A dtype's in-memory type, `Stored`, and the `Lane` type that holds it in a simulated register.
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

struct Float16Element : PlainElement<std::uint16_t, float> {
  static Lane load(Stored stored) { return fromFloat16(stored); }
  static Stored store(Lane lane) { return toFloat16(lane); }
};

struct BFloat16Element : PlainElement<std::uint16_t, float> {
  static Lane load(Stored stored) { return fromBFloat16(stored); }
  static Stored store(Lane lane) { return toBFloat16(lane); }
};

/// Calls `body` with the element traits of `dtype`, which is not f64.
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
