#include "lib/import/sizes/Number.h"

#include "dialects/aten/ops/Primitives.h"
#include "lib/import/sizes/RoundDecimal.h"

#include "llvm/ADT/DynamicAPInt.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace atenc::importer {
namespace {

using aten::Expr;
using Integers = ArrayRef<SymInt>;
using Folded = std::optional<SymInt>;

enum class Gives : std::uint8_t {
  /// A float if any operand is one, or else an int.
  Widest,
  /// A bool if all operands are, or else an int.
  Bits,
  Bool,
  Int,
  Float,
};

struct Function {
  /// Python's name, without its module or `sym_`, and then sympy's.
  llvm::SmallVector<StringRef, 4> names;
  /// A binary function also accepts more operands, and folds them from the left.
  std::size_t arity;
  Gives gives;
  /// The op that computes it on tensors, if it is more than a conversion.
  StringRef op;
  /// Computes it on symbolic integers. Returns nullopt where they cannot express the result.
  Folded (*fold)(Integers) = nullptr;
};

Folded power(const SymInt &base, const SymInt &exponent) {
  constexpr std::int64_t largestSymbolic = 8, largest = 62;
  std::int64_t count = exponent.constant().value_or(-1);
  if (count < 0 || count > (base.isConstant() ? largest : largestSymbolic))
    return std::nullopt;
  SymInt result = 1;
  while (count-- > 0)
    result *= base;
  return result;
}

bool areConditions(Integers values) {
  return llvm::all_of(
      values, [](const SymInt &value) { return value.range().min >= 0 && value.range().max <= 1; });
}

template <SymInt (*Fold)(const SymInt &, const SymInt &)>
Folded binary(Integers x) {
  return Fold(x[0], x[1]);
}

template <SymInt (*Fold)(const SymInt &, const SymInt &)>
Folded logic(Integers x) {
  return areConditions(x) ? Fold(x[0], x[1]) : Folded();
}

template <SymInt (*Fold)(const SymInt &, const SymInt &)>
Folded shift(Integers x) {
  Folded factor = power(2, x[1]);
  return factor ? Fold(x[0], *factor) : Folded();
}

Folded same(Integers x) { return x[0]; }

const std::vector<Function> &functions() {
  static const std::vector<Function> all = [] {
    std::vector<Function> list{
        {{"add", "Add", "sum"}, 2, Gives::Widest, "add", binary<operator+ >},
        {{"sub"}, 2, Gives::Widest, "sub", binary<operator- >},
        {{"mul", "Mul"}, 2, Gives::Widest, "mul", binary<operator*>},
        {{"floordiv", "FloorDiv", "CleanDiv"}, 2, Gives::Widest, "floor_divide", binary<floorDiv>},
        {{"mod", "Mod", "PythonMod"}, 2, Gives::Widest, "remainder", binary<mod>},
        {{"truediv", "IntTrueDiv", "FloatTrueDiv"}, 2, Gives::Float, "div"},
        {{"pow", "Pow", "PowByNatural", "FloatPow"},
         2,
         Gives::Widest,
         "pow",
         [](Integers x) { return power(x[0], x[1]); }},
        {{"max", "Max"}, 2, Gives::Widest, "maximum", binary<max>},
        {{"min", "Min"}, 2, Gives::Widest, "minimum", binary<min>},
        {{"neg"}, 1, Gives::Widest, "neg", [](Integers x) -> Folded { return -x[0]; }},
        {{"pos", "Identity", "Integer"}, 1, Gives::Widest, "", same},
        {{"abs", "Abs"},
         1,
         Gives::Widest,
         "abs",
         [](Integers x) -> Folded { return max(x[0], -x[0]); }},
        {{"lshift", "LShift"}, 2, Gives::Int, "bitwise_left_shift", shift<operator*>},
        {{"rshift", "RShift"}, 2, Gives::Int, "bitwise_right_shift", shift<floorDiv>},
        {{"and", "And", "BitwiseFn_bitwise_and"}, 2, Gives::Bits, "bitwise_and", logic<both>},
        {{"or", "Or", "BitwiseFn_bitwise_or"}, 2, Gives::Bits, "bitwise_or", logic<either>},
        {{"xor", "BitwiseFn_bitwise_xor"}, 2, Gives::Bits, "bitwise_xor", logic<ne>},
        {{"not", "Not"},
         1,
         Gives::Bool,
         "logical_not",
         [](Integers x) -> Folded { return eq(x[0], 0); }},
        {{"eq", "Equality"}, 2, Gives::Bool, "eq", binary<eq>},
        {{"ne", "Unequality"}, 2, Gives::Bool, "ne", binary<ne>},
        {{"lt", "StrictLessThan"}, 2, Gives::Bool, "lt", binary<lt>},
        {{"le", "LessThan"}, 2, Gives::Bool, "le", binary<le>},
        {{"gt", "StrictGreaterThan"}, 2, Gives::Bool, "gt", binary<gt>},
        {{"ge", "GreaterThan"}, 2, Gives::Bool, "ge", binary<ge>},
        {{"ite", "Where"},
         3,
         Gives::Bits,
         "where",
         [](Integers x) -> Folded { return choose(ne(x[0], 0), x[1], x[2]); }},
        {{"trunc", "int", "TruncToInt"}, 1, Gives::Int, "trunc", same},
        {{"floor", "FloorToInt"}, 1, Gives::Int, "floor", same},
        {{"ceil", "CeilToInt"}, 1, Gives::Int, "ceil", same},
        {{"round", "RoundToInt", "RoundDecimal"}, 1, Gives::Int, "round", same},
        {{"float", "ToFloat"}, 1, Gives::Float, ""},
    };
    for (StringRef name : {"sqrt", "exp", "log", "log2", "sin", "cos", "tan", "asin", "acos",
                           "atan", "sinh", "cosh", "tanh"})
      list.push_back({{name}, 1, Gives::Float, name});
    return list;
  }();
  return all;
}

const Function *findFunction(StringRef name) {
  name = name.substr(name.rfind('.') + 1).trim('_');
  name.consume_front("sym_");
  auto found = llvm::find_if(functions(), [&](const Function &function) {
    return llvm::is_contained(function.names, name);
  });
  return found == functions().end() ? nullptr : &*found;
}

bool anyIs(ArrayRef<Number> numbers, DType dtype) {
  return llvm::any_of(numbers, [&](const Number &number) { return number.dtype() == dtype; });
}

DType resultOf(const Function &function, ArrayRef<Number> operands) {
  if (function.gives == Gives::Bool)
    return DType::Bool;
  if (function.gives == Gives::Int)
    return DType::I64;
  if (function.gives == Gives::Float || anyIs(operands, DType::F64))
    return DType::F64;
  return function.gives == Gives::Bits && !anyIs(operands, DType::I64) ? DType::Bool : DType::I64;
}

Expr hostTensor(const Expr &value, DType dtype) {
  return aten::toCopy(value, dtype, aten::hostDevice.str());
}

Number computeOnTensors(const Function &function, ArrayRef<Number> operands,
                        aten::FunctionState &state) {
  DType result = resultOf(function, operands);
  DType common = result == DType::F64 || anyIs(operands, DType::F64) ? DType::F64 : DType::I64;
  llvm::SmallVector<Expr> tensors;
  for (const Number &operand : operands) {
    bool isCondition = function.op == "where" && tensors.empty();
    tensors.push_back(hostTensor(operand.operand(), isCondition ? DType::Bool : common));
  }
  Expr value = tensors.front();
  if (!function.op.empty()) {
    const aten::OpSchema *schema = aten::findSchema(("aten." + function.op).str());
    if (!schema)
      aten::unsupported("'", function.names.front().str(), "' of numbers that depend on the run");
    value = aten::Scope::current().build(*schema, tensors, {})->getResult(0);
  }
  return Number::ofValue(value.dtype() == result ? value : hostTensor(value, result), state);
}

/// Guards against operands for which Python raises, or gives a float where the
/// graph expects an int.
void checkDomain(const Function &function, ArrayRef<Number> operands) {
  const SymInt *last = operands.back().integer();
  if (!last)
    return;
  if (llvm::is_contained({"floor_divide", "remainder", "div"}, function.op))
    aten::require(ne(*last, 0), "division by zero");
  else if (function.op.ends_with("shift") || (function.op == "pow" && operands[0].integer()))
    aten::require(ge(*last, 0), "expects an exponent or shift of 0 or more, but has ", *last);
}

/// Empty unless all are fractions.
std::vector<Fraction> fractionsOf(ArrayRef<Number> numbers) {
  std::vector<Fraction> fractions;
  for (const Number &number : numbers) {
    std::optional<Fraction> fraction = number.fraction();
    if (!fraction)
      return {};
    fractions.push_back(*fraction);
  }
  return fractions;
}

Number applyOnce(const Function &function, ArrayRef<Number> operands, aten::FunctionState *state) {
  if (state)
    checkDomain(function, operands);
  if (function.fold && !anyIs(operands, DType::F64)) {
    auto integers = llvm::map_to_vector(operands, [](const Number &x) { return *x.integer(); });
    if (Folded value = function.fold(integers))
      return resultOf(function, operands) == DType::Bool ? Number::ofBool(*value)
                                                         : Number::ofInt(*value);
  }
  std::vector<Fraction> fractions = fractionsOf(operands);
  if (auto rounded = fractions.empty() ? std::nullopt : fractions[0].toInteger(function.op)) {
    if (state)
      aten::require(fractions[0].fits, "expects sizes that a float holds exactly");
    return Number::ofInt(*rounded);
  }
  std::optional<Fraction> fraction;
  if (!fractions.empty() && resultOf(function, operands) == DType::F64)
    fraction = Fraction::apply(function.op, fractions);
  if (state)
    return computeOnTensors(function, operands, *state).withFraction(fraction);
  if (!fraction)
    aten::unsupported("'", function.names.front().str(), "' in a size");
  return Number::ofFraction(*fraction);
}

/// `round(x, digits)`, which keeps the type of `x`.
Number roundToDigits(const Number &x, const Number &digits, aten::FunctionState *state) {
  std::optional<std::int64_t> count =
      digits.integer() ? digits.integer()->constant() : std::nullopt;
  if (!count || !state)
    aten::unsupported("'round' to ", count ? "digits in a size" : "digits that depend on the run");
  if (!x.integer())
    return Number::ofValue(roundDecimal(hostTensor(x.operand(), DType::F64), *count), *state);
  SymInt unit = 1;
  for (std::int64_t digit = *count; digit < 0; ++digit)
    unit *= 10;
  return Number::ofInt(unit * *Fraction{*x.integer(), unit}.toInteger("round"));
}

bool isCallOf(const Expression &expression, StringRef function, std::size_t operands) {
  return expression.kind == Expression::Kind::Call && expression.operands.size() == operands + 1 &&
         expression.operands[0].text == function;
}

/// A sum whose constant is Python's int, of any magnitude.
struct UnboundedSum {
  void add(const Expression &part, bool isNegated) {
    llvm::APInt literal;
    if (isCallOf(part, "add", 2) || isCallOf(part, "sub", 2)) {
      add(part.operands[1], isNegated);
      add(part.operands[2], isNegated != isCallOf(part, "sub", 2));
    } else if (isCallOf(part, "neg", 1)) {
      add(part.operands[1], !isNegated);
    } else if (part.kind == Expression::Kind::Int &&
               !StringRef(part.text).getAsInteger(10, literal)) {
      llvm::DynamicAPInt value(literal.zext(literal.getBitWidth() + 1));
      constant += isNegated ? -value : value;
    } else {
      terms.emplace_back(&part, isNegated);
    }
  }

  /// Each with whether it is subtracted.
  std::vector<std::pair<const Expression *, bool>> terms;
  llvm::DynamicAPInt constant{0};
};

/// Evaluates a comparison of ints with a bound near or beyond the int64 limits, such as
/// `a <= 2**63 - 1 - b`, which PyTorch writes for C++ overflow checks. The constant is
/// moved to one side.
std::optional<Number>
compareWithLargeBound(const Expression &expression,
                      llvm::function_ref<Number(const Expression &)> valueOf) {
  const Function *function = findFunction(expression.operands[0].text);
  if (!function || function->gives != Gives::Bool || expression.operands.size() != 3 ||
      function->arity != 2)
    return std::nullopt;
  UnboundedSum difference;
  difference.add(expression.operands[1], /*isNegated=*/false);
  difference.add(expression.operands[2], /*isNegated=*/true);
  llvm::DynamicAPInt bound = -difference.constant;
  if (abs(bound) < std::int64_t{1} << 62)
    return std::nullopt;
  SymInt sum = 0;
  for (auto [term, isNegated] : difference.terms) {
    Number value = valueOf(*term);
    if (!value.integer())
      return std::nullopt;
    sum += isNegated ? -*value.integer() : *value.integer();
  }
  if (bound >= Range::minusInfinity && bound <= Range::infinity)
    return Number::ofBool(*function->fold({sum, static_cast<std::int64_t>(bound)}));
  // Any sum that fits in int64 lies on one side of the bound. One that does not is
  // refused at run time.
  bool isAbove = bound > 0;
  SymInt end = isAbove ? Range::infinity : Range::minusInfinity;
  SymInt fits = isAbove ? le(sum, end) : ge(sum, end);
  return Number::ofBool(function->fold({0, end})->isTrue() ? fits : negate(fits));
}

std::optional<Number> literalOf(const Expression &expression) {
  using Kind = Expression::Kind;
  StringRef text = expression.text;
  if (std::int64_t value = 0; expression.kind == Kind::Int && !text.getAsInteger(10, value))
    return Number::ofInt(value);
  // The least int64 has no positive counterpart.
  if (std::int64_t value = 0; isCallOf(expression, "neg", 1) &&
                              expression.operands[1].kind == Kind::Int &&
                              !StringRef("-" + expression.operands[1].text).getAsInteger(10, value))
    return Number::ofInt(value);
  if (double value = 0; expression.kind == Kind::Float && !text.getAsDouble(value))
    return Number::ofFloat(value);
  // sympy's `Float('1.5', precision=53)`.
  if (double value = 0; expression.kind == Kind::Call && expression.operands.size() == 2 &&
                        expression.operands[0].text == "Float" &&
                        !StringRef(expression.operands[1].text).getAsDouble(value))
    return Number::ofFloat(value);
  if (expression.kind != Kind::Name && expression.kind != Kind::Member)
    return std::nullopt;
  if (text.equals_insensitive("true") || text.equals_insensitive("false"))
    return Number::ofBool(text.equals_insensitive("true"));
  if (text == "inf")
    return Number::ofFloat(std::numeric_limits<double>::infinity());
  return std::nullopt;
}

} // namespace

Number Number::ofValue(const Expr &value, aten::FunctionState &state) {
  if (isFloat(value.dtype()))
    return {DType::F64, value.isNumber() ? value : aten::item(value)};
  aten::require(eq(value.numel(), 1), "expects one element, but has shape ", value.shape());
  Expr element = value.rank() == 0 ? value : aten::view(value, {});
  if (element.isNumber())
    element = hostTensor(element, DType::I64);
  else if (element.dtype() != DType::I64)
    element = aten::toCopy(element, DType::I64);
  bool isBool = value.dtype() == DType::Bool;
  SymInt symbol = state.newSymbol(isBool ? Range{0, 1} : Range{});
  aten::primBind(element, symbol);
  return isBool ? ofBool(symbol) : ofInt(symbol);
}

std::optional<aten::Scalar> Number::scalar() const {
  if (const double *real = std::get_if<double>(&value_))
    return *real;
  if (dtype_ == DType::I64)
    return *integer();
  if (dtype_ == DType::Bool && integer()->isConstant())
    return integer()->isTrue();
  return std::nullopt;
}

std::optional<Fraction> Number::fraction() const {
  if (const double *real = std::get_if<double>(&value_))
    return Fraction::of(*real);
  return integer() ? Fraction::of(*integer()) : fraction_;
}

Number Number::withFraction(std::optional<Fraction> fraction) const {
  Number number = *this;
  number.fraction_ = std::move(fraction);
  return number;
}

Expr Number::operand() const {
  if (std::optional<aten::Scalar> stated = scalar())
    return *stated;
  return integer() ? aten::item(hostTensor(*integer(), DType::Bool)) : std::get<Expr>(value_);
}

bool isNumberFunction(StringRef name) {
  return llvm::is_contained({"_operator", "operator", "math", "builtins", "torch"},
                            name.split('.').first) &&
         findFunction(name);
}

Number apply(StringRef name, ArrayRef<Number> operands, aten::FunctionState *state) {
  const Function *function = findFunction(name);
  if (function && function->op == "round" && operands.size() == 2)
    return roundToDigits(operands[0], operands[1], state);
  bool repeats = function && function->arity == 2 && function->gives != Gives::Bool;
  if (!function || (repeats ? operands.empty() : operands.size() != function->arity))
    aten::unsupported("the function '", name.str(), "' of ", operands.size(), " numbers");
  if (!repeats)
    return applyOnce(*function, operands, state);
  Number result = operands.front();
  for (const Number &operand : operands.drop_front())
    result = applyOnce(*function, {result, operand}, state);
  return result;
}

Number evaluate(const Expression &expression,
                llvm::function_ref<std::optional<Number>(const Expression &)> lookUp,
                aten::FunctionState *state) {
  if (std::optional<Number> known = lookUp(expression))
    return *known;
  if (std::optional<Number> literal = literalOf(expression))
    return *literal;
  if (expression.kind == Expression::Kind::Int)
    aten::unsupported("arithmetic on ", expression.text, ", which does not fit in 64 bits");
  if (expression.kind != Expression::Kind::Call)
    aten::unsupported("'", expression.text, "' in an expression");
  auto valueOf = [&](const Expression &part) { return evaluate(part, lookUp, state); };
  if (std::optional<Number> compared = compareWithLargeBound(expression, valueOf))
    return *compared;
  std::vector<Number> operands;
  for (const Expression &operand : llvm::drop_begin(expression.operands))
    operands.push_back(valueOf(operand));
  return importer::apply(expression.operands.front().text, operands, state);
}

} // namespace atenc::importer
