#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace atenc {

inline std::string_view textOf(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// A name from a file, made safe to show. Control characters, which could forge a line or command
/// a terminal, and bytes that are not UTF-8 become such as `\x1b`.
std::string printable(std::string_view name);

/// The same for a message, whose line breaks stay.
std::string printableLines(std::string_view message);

} // namespace atenc
