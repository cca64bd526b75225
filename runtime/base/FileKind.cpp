#include "runtime/base/FileKind.h"

#include "runtime/base/Text.h"

#include <algorithm>
#include <cctype>

namespace atenc::runtime {

FileKind kindOf(std::span<const std::byte> file) {
  std::string_view head = textOf(file).substr(0, 256);
  if (head.empty())
    return FileKind::Empty;
  if (compiledMagic.starts_with(head.substr(0, compiledMagic.size())))
    return FileKind::Compiled;
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6"))
    return FileKind::Zip;
  if (head.starts_with(npyMagic))
    return FileKind::Npy;
  if (head.starts_with("version https://git-lfs"))
    return FileKind::LfsPointer;
  // Safetensors starts with a 64-bit header length, whose high byte is 0, and then JSON.
  if (head.size() > 8 && head[7] == '\0' && head[8] == '{')
    return FileKind::Safetensors;
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)
    return FileKind::Pickle;
  for (std::string_view magic : {"\x1f\x8b", "BZh", "\3757zXZ", "\x28\xb5\x2f\xfd", "7z\xbc\xaf"})
    if (head.starts_with(magic))
      return FileKind::Compressed;
  for (std::string_view tag : {"<!DOCTYPE", "<!doctype", "<html"})
    if (head.find(tag) == head.find_first_not_of(" \r\n") && head.find(tag) != std::string::npos)
      return FileKind::WebPage;
  bool isUtf16 = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  auto isText = [](unsigned char byte) { return byte >= ' ' || std::isspace(byte); };
  return isUtf16 || std::ranges::all_of(head, isText) ? FileKind::Text : FileKind::Unknown;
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
  case FileKind::Npy:
    return "a .npy file";
  case FileKind::Pickle:
    return "a pickle, such as an old checkpoint from torch.save";
  case FileKind::Compressed:
    return "compressed with gzip or the like; unpack it first";
  case FileKind::WebPage:
    return "a web page; download the file that it shows";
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
