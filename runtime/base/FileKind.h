#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace atenc::runtime {

/// The magic number of an `.atenc` file. A text-mode transfer would corrupt its first byte or its
/// last two.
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

/// A phrase for error messages, to follow "it is ".
std::string_view describe(FileKind kind);

} // namespace atenc::runtime
