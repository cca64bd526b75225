#include "runtime/core/FileKind.h"

#include <algorithm>
#include <cctype>

namespace atenc::runtime {

FileKind kindOf(std::span<const std::byte> file) {
  std::string_view head(reinterpret_cast<const char *>(file.data()),
                        std::min<std::size_t>(file.size(), 256));
  if (head.empty())
    return FileKind::Empty;
  if (compiledMagic.starts_with(head.substr(0, compiledMagic.size())))
    return FileKind::Compiled;
  if (head.starts_with("PK\3\4"))
    return FileKind::Zip;
  if (head.starts_with("version https://git-lfs"))
    return FileKind::LfsPointer;
  // The high byte of a 64-bit length, and the start of the JSON that it measures.
  if (head.size() > 8 && head[7] == '\0' && head[8] == '{')
    return FileKind::Safetensors;
  auto isText = [](unsigned char byte) { return byte >= ' ' || std::isspace(byte); };
  return std::ranges::all_of(head, isText) ? FileKind::Text : FileKind::Unknown;
}

std::string_view describe(FileKind kind) {
  switch (kind) {
  case FileKind::Empty:
    return "empty";
  case FileKind::Compiled:
    return "a compiled .atenc file";
  case FileKind::Zip:
    return "a zip archive, such as a .pt2";
  case FileKind::Safetensors:
    return "a safetensors file";
  case FileKind::LfsPointer:
    return "a Git LFS pointer; fetch the real file with `git lfs pull`";
  case FileKind::Text:
    return "text";
  case FileKind::Unknown:
    break;
  }
  return "of an unknown kind";
}

} // namespace atenc::runtime
