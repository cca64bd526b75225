#pragma once

#include "runtime/base/Error.h"

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace atenc::runtime::cuda::emulator {

/// A word with its dots, such as `ld.global.f32` or `0f3F800000`, a string, or one other character.
struct Token {
  std::string_view text;
  std::uint32_t line = 0;
};

std::vector<Token> tokenize(std::string_view ptx);

struct Literal {
  std::uint64_t bits = 0;
  /// For a float, its size in bytes, and `bits` is its encoding. 0 for an integer.
  std::uint8_t floatBytes = 0;
};

/// Reads tokens in order. Methods throw `Error`, which names the line.
class Cursor {
public:
  explicit Cursor(std::span<const Token> tokens) : tokens_(tokens) {}

  bool atEnd() const { return position_ == tokens_.size(); }
  std::string_view peek(std::size_t ahead = 0) const {
    return position_ + ahead < tokens_.size() ? tokens_[position_ + ahead].text : "";
  }
  /// The line of the token last read.
  std::uint32_t line() const {
    return tokens_.empty() ? 1 : tokens_[position_ ? position_ - 1 : 0].line;
  }

  std::string_view next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void skipLine();
  /// Reads up to the bracket that matches the one last read, and returns what lies between.
  std::span<const Token> skipToClosing();

  bool atLiteral() const;
  Literal literal();
  std::int64_t integer();

  template <typename... Parts>
  [[noreturn]] void refuse(const Parts &...parts) const {
    fail(StatusCode::InvalidModel, "PTX line ", line(), ": ", parts...);
  }

private:
  std::span<const Token> tokens_;
  std::size_t position_ = 0;
};

} // namespace atenc::runtime::cuda::emulator
