#include "lib/import/sizes/Symbols.h"

#include "lib/import/Errors.h"
#include "runtime/exec/Signature.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

constexpr std::int64_t anyLargeSize = 60;

/// The text of a recorded value, or null if it is a constant.
Json expressionText(Json recorded) { return recorded.find("as_expr").find("expr_str"); }

/// The name in `Symbol('s0', ...)`.
const std::string *symbolName(const Expression &expression) {
  bool isSymbol = expression.kind == Expression::Kind::Call && expression.operands.size() == 2 &&
                  expression.operands[0].text == "Symbol";
  return isSymbol ? &expression.operands[1].text : nullptr;
}

Range rangeOf(Json constraint) {
  // Python's ints may lie beyond an int64, and then bound nothing.
  Range range;
  if (Json min = constraint.find("min_val"); min && min.real() > -0x1p63)
    range.min = min.integer();
  if (Json max = constraint.find("max_val"); max && max.real() < 0x1p63)
    range.max = max.integer();
  return range;
}

/// PyTorch traces as if no size were 0 or 1, but still runs the program on such sizes. So a lower
/// bound of 2 becomes 1.
Range widen(Range exported) { return {exported.min == 2 ? 1 : exported.min, exported.max}; }

SymInt integerOf(const Number &number) {
  if (!number.integer())
    aten::unsupported("a float in a size");
  return *number.integer();
}

std::vector<std::int64_t> exampleValues(const std::vector<Json> &sizes, bool hasHints) {
  auto anySize = [](const Expression &part) {
    // Treat a rounded float as one opaque size: example values for its operands
    // could make it negative.
    bool isRounded =
        part.kind == Expression::Kind::Call && part.operands[0].text.ends_with("ToInt");
    return symbolName(part) || isRounded ? std::optional(Number::ofInt(anyLargeSize))
                                         : std::nullopt;
  };
  std::vector<std::int64_t> values;
  for (Json size : sizes) {
    Json text = expressionText(size);
    if (hasHints || !text)
      values.push_back(hintOf(size).integer());
    else
      values.push_back(
          integerOf(evaluate(parseExpression(text.string()), anySize, nullptr)).offset());
  }
  return values;
}

} // namespace

Symbols::Symbols(const ExportedProgram &program) : ranges_(program.ranges) {
  auto defineIn = [&](Json recorded, bool isSize) {
    if (Json text = expressionText(recorded))
      define(parseExpression(text.string()), isSize);
  };
  // Tensors come first, so that a symbol that is both a size and an int input is non-negative.
  const Graph &graph = program.graph;
  for (const Item &input : graph.inputs)
    if (input.kind == Item::Kind::Tensor)
      for (std::string_view part : {"sizes", "strides"})
        for (Json recorded : graph.recorded(input).find(part).elements())
          defineIn(recorded, /*isSize=*/true);
  for (const Item &input : graph.inputs)
    if (input.kind == Item::Kind::Int)
      defineIn(graph.recorded(input), /*isSize=*/false);

  // Sizes come first, since strides are their products.
  for (std::string_view part : {"sizes", "strides"})
    for (const Item &input : graph.inputs)
      if (input.kind == Item::Kind::Tensor)
        for (Json recorded : graph.recorded(input).find(part).elements())
          defineIfOpaque(recorded, {0, Range::infinity});
  for (const Item &input : graph.inputs)
    if (input.kind == Item::Kind::Int)
      defineIfOpaque(graph.recorded(input), {});
}

void Symbols::defineIfOpaque(Json recorded, Range range) {
  // Any other error in the expression is reported later, with the input's name.
  Json text = expressionText(recorded);
  if (text && text.string().find("ToInt(") != std::string_view::npos && !tryValueOf(recorded))
    opaque_.emplace_back(parseExpression(text.string()),
                         SymInt::symbol(concat("t", opaque_.size()), range));
}

void Symbols::define(const Expression &expression, bool isSize) {
  const std::string *name = symbolName(expression);
  if (!name) {
    for (const Expression &operand : expression.operands)
      define(operand, isSize);
    return;
  }
  // Other names could collide with atenc's own symbols.
  if (!StringRef(*name).starts_with("s") && !StringRef(*name).starts_with("u"))
    aten::unsupported("an input whose size is named '", *name, "'");
  Range exported = rangeOf(ranges_.find(*name)), range = widen(exported);
  if (isSize)
    range.min = std::max<std::int64_t>(range.min, 0);
  if (range.min > range.max)
    damaged("the range of ", *name, " is empty");
  if (byName_.try_emplace(*name, SymInt::symbol(*name, range)).second && exported.min == 2 &&
      exported.max >= 2)
    widened_.push_back(*name);
}

SymInt Symbols::valueOf(const Expression &expression) const {
  auto lookUp = [&](const Expression &part) -> std::optional<Number> {
    const std::string *name = symbolName(part);
    if (auto found = byName_.find(name ? *name : part.text); found != byName_.end())
      return Number::ofInt(found->second);
    if (name)
      aten::unsupported("the symbol ", *name, ", which no input gives");
    for (const auto &[opaque, symbol] : opaque_)
      if (part == opaque)
        return Number::ofInt(symbol);
    return std::nullopt;
  };
  return integerOf(evaluate(expression, lookUp, nullptr));
}

SymInt Symbols::valueOf(Json recorded) {
  auto [key, value] = recorded.choice();
  if (key != "as_expr")
    return key == "as_bool" ? value.boolean() : value.integer();
  std::string_view text = value["expr_str"].string();
  auto found = byText_.find(text);
  if (found == byText_.end())
    found = byText_.try_emplace(text, valueOf(parseExpression(text))).first;
  return found->second;
}

Shape Symbols::shapeOf(Json recorded) {
  Shape shape;
  for (Json size : recorded.elements())
    shape.push_back(valueOf(size));
  return shape;
}

std::optional<SymInt> Symbols::tryValueOf(Json recorded) {
  Result<SymInt> value = guarded([&] { return valueOf(recorded); });
  if (value.status().code() == StatusCode::Unsupported)
    return std::nullopt;
  return orThrow(std::move(value));
}

void Symbols::equate(Json recorded, const SymInt &value) {
  Json text = expressionText(recorded);
  if (!text || !text.string().starts_with("Symbol(") || byText_.contains(text.string()))
    return;
  Expression expression = parseExpression(text.string());
  if (const std::string *name = symbolName(expression))
    byName_.try_emplace(*name, value);
}

std::optional<std::string> Symbols::findDimension(const ExportedProgram &program,
                                                  const SymInt &size) {
  for (auto [input, spec] : llvm::zip(program.graph.inputs, program.inputs)) {
    if (input.kind != Item::Kind::Tensor)
      continue;
    for (auto [dim, each] : llvm::enumerate(program.graph.recorded(input)["sizes"].elements()))
      if (tryValueOf(each) == size)
        return concat("dimension ", dim, " of input '", spec.name, "'");
  }
  return std::nullopt;
}

std::vector<aten::Requirement> Symbols::derivedRanges(const ExportedProgram &program) {
  std::vector<aten::Requirement> requirements;
  for (auto [text, constraint] : ranges_.members()) {
    Expression expression = parseExpression(text);
    if (expression.kind == Expression::Kind::Name)
      continue;
    SymInt value = valueOf(expression);
    Range exported = rangeOf(constraint), range = widen(exported);
    SymInt holds = both(range.min == Range::minusInfinity ? 1 : ge(value, range.min),
                        range.max == Range::infinity ? 1 : le(value, range.max));
    std::string subject = findDimension(program, value).value_or(std::string(text));
    requirements.push_back({holds, concat("expects ", subject, " to be ",
                                          runtime::describe(exported), " as exported")});
  }
  return requirements;
}

Json hintOf(Json recorded) {
  return (expressionText(recorded) ? recorded["as_expr"].find("hint") : recorded).find("as_int");
}

ExampleLayout exampleLayoutOf(Json type) {
  std::vector<Json> sizes = type["sizes"].elements(), strides = type["strides"].elements();
  if (strides.size() != sizes.size())
    damaged("a tensor has ", sizes.size(), " sizes and ", strides.size(), " strides");
  auto hasHint = [](Json recorded) { return bool(hintOf(recorded)); };
  bool hasHints = llvm::all_of(sizes, hasHint) && llvm::all_of(strides, hasHint);
  // A size need not be one that can be evaluated, and only strides decide most questions.
  Result<aten::Dims> shape = guarded([&] { return exampleValues(sizes, hasHints); });
  return {shape ? *shape : aten::Dims(sizes.size(), anyLargeSize),
          exampleValues(strides, hasHints)};
}

std::optional<aten::Dims> dimOrderOf(Json type) {
  std::vector<Json> sizes = type["sizes"].elements();
  if (sizes.size() < 2)
    return std::nullopt;
  std::vector<std::int64_t> strides = exampleLayoutOf(type).strides;

  // Dimensions of size 1 or stride 0 keep their position in the order.
  aten::Dims order, stepping;
  for (auto [dim, size] : llvm::enumerate(sizes)) {
    Json constant = size.find("as_int");
    order.push_back(static_cast<std::int64_t>(dim));
    if (strides[dim] != 0 && (!constant || constant.integer() != 1))
      stepping.push_back(order.back());
  }
  aten::Dims sorted = stepping;
  llvm::sort(sorted, [&](auto lhs, auto rhs) {
    return std::tie(strides[rhs], lhs) < std::tie(strides[lhs], rhs);
  });
  if (sorted == stepping)
    return std::nullopt;
  for (auto [place, dim] : llvm::zip(stepping, sorted))
    order[place] = dim;
  return order;
}

std::optional<aten::Dims> hintsOf(const std::vector<Json> &recorded) {
  if (llvm::none_of(recorded, [](Json value) { return bool(expressionText(value)); }))
    return std::nullopt;
  aten::Dims hints;
  for (Json value : recorded) {
    if (!hintOf(value))
      return std::nullopt;
    hints.push_back(hintOf(value).integer());
  }
  return hints;
}

std::int64_t storageOffsetOf(Json type) {
  Json offset = hintOf(type.find("storage_offset"));
  return offset ? offset.integer() : 0;
}

bool isRowMajor(const Shape &shape, const Shape &strides) {
  if (strides.size() != shape.size())
    damaged("a tensor has ", shape.size(), " sizes and ", strides.size(), " strides");
  // PyTorch steps over an empty dimension as if its size were 1.
  SymInt plain = 1, clamped = 1;
  for (auto [size, stride] : llvm::zip(llvm::reverse(shape), llvm::reverse(strides))) {
    if (size != 1 && stride != plain && stride != clamped)
      return llvm::is_contained(shape, SymInt(0));
    plain *= size;
    clamped *= max(size, 1);
  }
  return true;
}

} // namespace atenc::importer
