#include "runtime/base/Text.h"

#include <bit>

namespace atenc {
namespace {

/// The bytes of the character that `text` starts with; 0 for a control character or bad UTF-8.
std::size_t printableLength(std::string_view text) {
  auto first = static_cast<unsigned char>(text[0]);
  std::size_t length = std::countl_one(first);
  if (length == 0)
    return first >= ' ' && first != 0x7f;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  char32_t code = first & (0x7f >> length);
  for (unsigned char byte : text.substr(1, length - 1)) {
    if (byte >> 6 != 2)
      return 0;
    code = code << 6 | (byte & 0x3f);
  }
  // Rejects overlong encodings, and the C1 control characters below 0xa0.
  char32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  bool isSurrogate = code >= 0xd800 && code < 0xe000;
  return code >= least && code <= 0x10ffff && !isSurrogate ? length : 0;
}

std::string escaped(std::string_view text, bool keepsLines) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    auto first = static_cast<unsigned char>(text[0]);
    std::size_t length = keepsLines && first == '\n' ? 1 : printableLength(text);
    if (length)
      result += text.substr(0, length);
    else
      result += {'\\', 'x', digits[first / 16], digits[first % 16]};
    text.remove_prefix(length ? length : 1);
  }
  return result;
}

} // namespace

std::string printable(std::string_view name) { return escaped(name, /*keepsLines=*/false); }

std::string printableLines(std::string_view message) {
  return escaped(message, /*keepsLines=*/true);
}

} // namespace atenc
