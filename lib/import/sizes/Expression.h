#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atenc::importer {

/// A Python expression, which is what sympy's `srepr`, ranges and guards are all written as.
struct Expression {
  enum class Kind : std::uint8_t {
    Int,
    Float,
    String,
    Name,
    /// `operands[0].text` or `operands[0][text]`.
    Member,
    /// `operands[0](operands[1], ...)`, without its keyword arguments. An operator is a call of
    /// its name in Python's `operator` module, and `a if c else b` is `ite(c, a, b)`.
    Call,
  };

  Kind kind = Kind::Name;
  /// A literal without its quotes and escapes, a name or a key.
  std::string text;
  std::vector<Expression> operands;
  /// The tree's depth and node count, which the parser limits.
  int height = 1, parts = 1;

  friend bool operator==(const Expression &, const Expression &) = default;
};

/// Throws `Unsupported` for any other syntax, and past a limit.
Expression parseExpression(std::string_view text);

} // namespace atenc::importer
