#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace atenc::runtime {

/// How an `.atenc` file begins. Transfer as text would change the first byte or the last two.
inline constexpr std::string_view compiledMagic = "\211ATENC\r\n";
inline constexpr std::string_view npyMagic = "\223NUMPY";

enum class FileKind : std::uint8_t {
  Empty,
  Compiled,
  Zip,
  Safetensors,
  Npy,
  Pickle,
  Compressed,
  LfsPointer,
  WebPage,
  Text,
  Unknown
};

/// Judges by the first bytes, so the file may still be damaged.
FileKind kindOf(std::span<const std::byte> file);

/// Words that complete "it is ...".
std::string_view describe(FileKind kind);

} // namespace atenc::runtime
