#include "lib/import/sizes/Expression.h"

#include "dialects/aten/Diagnostics.h"
#include "runtime/base/InputLimits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using Kind = Expression::Kind;

constexpr int maxNesting = 200, maxParts = 100'000;

/// From the loosest binding to the tightest.
// clang-format off
enum Precedence : std::uint8_t {
  Or, And, Not, Comparison, BitOr, BitXor, BitAnd, Shift, Sum, Product, Sign, Power
};

struct Operator {
  StringRef token, function;
  Precedence precedence;
};

/// A token comes before any token that is a prefix of it, such as `**` before `*`.
constexpr Operator operators[] = {
    {"or", "or", Or}, {"and", "and", And}, {"<<", "lshift", Shift}, {">>", "rshift", Shift},
    {"==", "eq", Comparison}, {"!=", "ne", Comparison}, {"<=", "le", Comparison},
    {">=", "ge", Comparison}, {"<", "lt", Comparison}, {">", "gt", Comparison},
    {"|", "or", BitOr}, {"^", "xor", BitXor}, {"&", "and", BitAnd}, {"+", "add", Sum},
    {"-", "sub", Sum}, {"**", "pow", Power}, {"*", "mul", Product}, {"//", "floordiv", Product},
    {"/", "truediv", Product}, {"%", "mod", Product}};
// clang-format on

bool isWordCharacter(char character) { return llvm::isAlnum(character) || character == '_'; }

void expectShallow(int nesting) {
  limits::expectAtMost(maxNesting, "levels of nesting in an expression", nesting);
}

void append(Expression &expression, Expression operand) {
  expression.height = std::max(expression.height, operand.height + 1);
  expectShallow(expression.height);
  // A chain of comparisons copies its operands, so short text can have many parts.
  expression.parts += operand.parts;
  limits::expectAtMost(maxParts, "parts in an expression", expression.parts);
  expression.operands.push_back(std::move(operand));
}

template <typename... Operands>
Expression make(Kind kind, StringRef text, Operands... operands) {
  Expression expression{kind, text.str()};
  (append(expression, std::move(operands)), ...);
  return expression;
}

template <typename... Operands>
Expression call(StringRef function, Operands... operands) {
  return make(Kind::Call, "", make(Kind::Name, function), std::move(operands)...);
}

class Parser {
public:
  explicit Parser(StringRef text) : rest_(text.ltrim()) {}

  Expression whole() {
    Expression value = conditional();
    if (!rest_.empty())
      refuse();
    return value;
  }

private:
  Expression conditional() {
    expectShallow(++depth_);
    Expression value = binary(Or);
    if (accept("if")) {
      Expression condition = binary(Or);
      expect("else");
      value = call("ite", std::move(condition), std::move(value), conditional());
    }
    --depth_;
    return value;
  }

  /// Operators that bind at least as tightly as `loosest`.
  Expression binary(int loosest) {
    expectShallow(++depth_);
    Expression value = unary();
    // `a < b < c` is `a < b and b < c`.
    std::optional<Expression> compared;
    for (;;) {
      const Operator *next = llvm::find_if(operators, [&](auto &op) { return isAt(op.token); });
      if (next == std::end(operators) || next->precedence < loosest)
        break;
      expect(next->token);
      Expression rhs = binary(next->precedence == Power ? Sign : next->precedence + 1);
      std::optional<Expression> middle = std::exchange(
          compared, next->precedence == Comparison ? std::optional(rhs) : std::nullopt);
      value = middle && compared
                  ? call("and", std::move(value), call(next->function, *middle, std::move(rhs)))
                  : call(next->function, std::move(value), std::move(rhs));
    }
    --depth_;
    return value;
  }

  Expression unary() {
    if (accept("not"))
      return call("not", binary(Not));
    if (accept("-"))
      return call("neg", binary(Sign));
    if (accept("+"))
      return call("pos", binary(Sign));
    Expression value = primary();
    for (;;) {
      if (accept("(")) {
        value = arguments(make(Kind::Call, "", std::move(value)));
      } else if (accept(".")) {
        value = make(Kind::Member, word(), std::move(value));
      } else if (accept("[")) {
        value = make(Kind::Member, key(), std::move(value));
      } else {
        return value;
      }
    }
  }

  std::string key() {
    std::string sign = accept("-") ? "-" : "";
    Expression literal = primary();
    // As the JSON of a pytree spells them.
    if (literal.kind == Kind::Name && llvm::is_contained({"True", "False", "None"}, literal.text))
      literal.text = literal.text == "None" ? "null" : StringRef(literal.text).lower();
    else if (literal.kind != Kind::Int && literal.kind != Kind::Float &&
             literal.kind != Kind::String)
      refuse();
    expect("]");
    return sign + literal.text;
  }

  Expression arguments(Expression call) {
    while (!accept(")")) {
      Expression argument = conditional();
      if (argument.kind == Kind::Name && accept("="))
        conditional();
      else
        append(call, std::move(argument));
      if (!isAt(")"))
        expect(",");
    }
    return call;
  }

  Expression primary() {
    if (accept("(")) {
      Expression value = conditional();
      expect(")");
      return value;
    }
    if (isAt("'") || isAt("\""))
      return make(Kind::String, string());
    if (rest_.empty() || !llvm::isDigit(rest_.front()))
      return make(Kind::Name, word());
    size_t end = rest_.find_first_not_of("0123456789.");
    if (rest_.substr(end).starts_with("e"))
      end = rest_.find_first_not_of("0123456789", end + 2);
    StringRef number = take(end);
    return make(llvm::all_of(number, llvm::isDigit) ? Kind::Int : Kind::Float, number);
  }

  std::string string() {
    std::string text;
    char quote = character();
    for (char next = character(); next != quote; next = character())
      text += next == '\\' ? escaped() : std::string(1, next);
    rest_ = rest_.ltrim();
    return text;
  }

  /// What follows a backslash in the `repr` of a string, as UTF-8.
  std::string escaped() {
    char kind = character();
    if (size_t which = StringRef("\\'\"nrt").find(kind); which != StringRef::npos)
      return {"\\'\"\n\r\t"[which]};
    size_t digits = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
    unsigned codePoint = 0;
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> bytes{};
    char *end = bytes.data();
    if (rest_.take_front(digits).getAsInteger(16, codePoint) ||
        !llvm::ConvertCodePointToUTF8(codePoint, end))
      refuse();
    rest_ = rest_.substr(digits);
    return {bytes.data(), end};
  }

  char character() {
    if (rest_.empty())
      refuse();
    return std::exchange(rest_, rest_.drop_front()).front();
  }

  StringRef word() {
    StringRef word = take(rest_.find_if_not(isWordCharacter));
    if (word.empty())
      refuse();
    return word;
  }

  bool isAt(StringRef token) const {
    return rest_.starts_with(token) &&
           (!isWordCharacter(token.front()) || rest_.take_while(isWordCharacter) == token);
  }

  bool accept(StringRef token) { return isAt(token) && !take(token.size()).empty(); }

  void expect(StringRef token) {
    if (!accept(token))
      refuse();
  }

  StringRef take(size_t length) {
    StringRef taken = rest_.take_front(length);
    rest_ = rest_.substr(length).ltrim();
    return taken;
  }

  [[noreturn]] void refuse() const {
    aten::unsupported("the syntax of an expression at '", rest_.take_front(20).str(), "'");
  }

  StringRef rest_;
  int depth_ = 0;
};

} // namespace

Expression parseExpression(std::string_view text) { return Parser(text).whole(); }

} // namespace atenc::importer
