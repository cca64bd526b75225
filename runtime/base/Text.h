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

/// Like `printable`, but keeps line breaks, for whole messages.
std::string printableLines(std::string_view message);

/// Turns `/home/me/model.py:12` into `model.py:12`, so a compiled file reveals no directories.
/// Backslashes count too, since the model may have been exported on Windows.
inline std::string_view withoutFolders(std::string_view source) {
  return source.substr(source.find_last_of("/\\") + 1);
}

} // namespace atenc
