#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace atenc {

/// The 64-bit FNV-1a hash. It is not cryptographic. Files store its values.
class Fnv1a {
public:
  Fnv1a &add(std::span<const std::byte> bytes) {
    for (std::byte byte : bytes)
      state_ = (state_ ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
    return *this;
  }
  Fnv1a &add(std::int64_t value) { return add(std::as_bytes(std::span(&value, 1))); }

  std::uint64_t value() const { return state_; }

private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

} // namespace atenc
