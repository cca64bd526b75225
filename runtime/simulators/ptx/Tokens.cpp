#include "runtime/simulators/ptx/Tokens.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace atenc::runtime::cuda::emulator {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isInWord(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' ||
         c == '%' || c == '$';
}

/// The length of the token, comment or space at the start of `rest`.
std::size_t lengthOfFirst(std::string_view rest) {
  auto through = [&](std::string_view closing, std::size_t from) {
    std::size_t found = rest.find(closing, from);
    return found == std::string_view::npos ? rest.size() : found + closing.size();
  };
  if (rest.starts_with("//"))
    return through("\n", 2);
  if (rest.starts_with("/*"))
    return through("*/", 2);
  if (rest[0] == '"')
    return through("\"", 1);
  std::size_t length = 0;
  while (length < rest.size() && isInWord(rest[length]))
    length += rest.substr(length + 1).starts_with("::") ? 3 : 1;
  return std::max<std::size_t>(length, 1);
}

} // namespace

std::vector<Token> tokenize(std::string_view ptx) {
  std::vector<Token> tokens;
  std::uint32_t line = 1;
  while (!ptx.empty()) {
    std::string_view text = ptx.substr(0, lengthOfFirst(ptx));
    ptx.remove_prefix(text.size());
    if (text[0] <= ' ' || (text[0] == '/' && text.size() > 1))
      line += std::ranges::count(text, '\n');
    else
      tokens.push_back({text, line});
  }
  return tokens;
}

std::string_view Cursor::next() {
  if (atEnd())
    refuse("the text ends too soon");
  return tokens_[position_++].text;
}

bool Cursor::accept(std::string_view text) {
  bool matches = peek() == text;
  position_ += matches;
  return matches;
}

void Cursor::expect(std::string_view text) {
  if (std::string_view found = next(); found != text)
    refuse("expects '", text, "', but there is '", found, "'");
}

void Cursor::skipLine() {
  while (!atEnd() && tokens_[position_].line == line())
    ++position_;
}

std::span<const Token> Cursor::skipToClosing() {
  std::size_t first = position_;
  for (int depth = 1; depth > 0;) {
    char c = next()[0];
    depth += (c == '{' || c == '(') - (c == '}' || c == ')');
  }
  return tokens_.subspan(first, position_ - 1 - first);
}

bool Cursor::atLiteral() const { return !atEnd() && (peek() == "-" || isDigit(peek()[0])); }

Literal Cursor::literal() {
  bool isNegative = accept("-");
  std::string_view text = next(), digits = text;
  Literal value;
  auto parse = [&](auto &number, auto... base) {
    auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
    if (error != std::errc() || end != digits.end())
      refuse("expects a number, but there is '", text, "'");
  };
  char prefix = text.size() > 1 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : ' ';
  if (digits.ends_with('U'))
    digits.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b' || prefix == 'f' || prefix == 'd') {
    digits.remove_prefix(2);
    parse(value.bits, prefix == 'b' ? 2 : 16);
    value.floatBytes = prefix == 'f' ? 4 : prefix == 'd' ? 8 : 0;
  } else if (text.find('.') != std::string_view::npos) {
    double number = 0;
    parse(number);
    value = {std::bit_cast<std::uint64_t>(number), 8};
  } else {
    parse(value.bits, isDigit(prefix) ? 8 : 10);
  }
  if (isNegative && value.floatBytes)
    value.bits ^= std::uint64_t{1} << (8 * value.floatBytes - 1);
  else if (isNegative)
    value.bits = -value.bits;
  return value;
}

std::int64_t Cursor::integer() {
  Literal value = literal();
  if (value.floatBytes)
    refuse("expects an integer, but there is a float");
  return static_cast<std::int64_t>(value.bits);
}

} // namespace atenc::runtime::cuda::emulator
