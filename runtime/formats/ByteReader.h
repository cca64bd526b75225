#pragma once

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"

#include <cstdint>
#include <span>
#include <string_view>

namespace atenc::runtime {

template <typename... Parts>
[[noreturn]] void damagedFile(const Parts &...parts) {
  fail(StatusCode::InvalidModel, "the file is damaged: ", parts...);
}

/// Reads little-endian fields in order. Reading past the end throws `InvalidModel`.
class ByteReader {
public:
  /// `what` names the data in the error message.
  ByteReader(std::span<std::byte> bytes, std::string_view what, std::uint64_t start = 0)
      : rest_(bytes), what_(what) {
    take(start);
  }

  std::size_t remaining() const { return rest_.size(); }

  std::span<std::byte> take(std::uint64_t count) {
    if (count > rest_.size())
      damagedFile(what_, " ends early");
    std::span<std::byte> taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  std::string_view text(std::uint64_t count) { return textOf(take(count)); }

  /// Without its newline.
  std::string_view line() {
    std::string_view line = text(textOf(rest_).find('\n'));
    take(1);
    return line;
  }

  /// An unsigned integer of at most 8 bytes.
  std::uint64_t integer(std::size_t bytes) {
    std::uint64_t value = 0;
    std::span<std::byte> field = take(bytes);
    for (std::size_t i = bytes; i-- > 0;)
      value = value << 8 | std::to_integer<std::uint64_t>(field[i]);
    return value;
  }

private:
  std::span<std::byte> rest_;
  std::string_view what_;
};

} // namespace atenc::runtime
