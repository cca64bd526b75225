#include "lib/import/graph/Binding.h"

#include "lib/import/Errors.h"
#include "lib/import/graph/DefaultDType.h"
#include "lib/import/graph/Factors.h"
#include "lib/import/graph/Out.h"
#include "lib/import/graph/RunningStatistics.h"

using mlir::Attribute;

namespace atenc::importer {
namespace {

using aten::Parameter;
using Kind = Parameter::Kind;

/// The kind of a list's elements, or empty for a parameter that is not a list.
std::optional<Kind> elementOf(Kind kind) {
  switch (kind) {
  case Kind::Tensors:
    return Kind::Tensor;
  case Kind::Bools:
    return Kind::Bool;
  case Kind::Ints:
    return Kind::Int;
  case Kind::Floats:
    return Kind::Float;
  case Kind::Sizes:
    return Kind::Size;
  default:
    return std::nullopt;
  }
}

bool accepts(Kind kind, const Item &item) {
  switch (kind) {
  case Kind::Tensor:
    return accepts(Kind::Scalar, item) || item.kind == Item::Kind::Tensor ||
           item.kind == Item::Kind::None;
  case Kind::Bool:
  case Kind::Int:
  case Kind::Size:
    return item.kind == Item::Kind::Int || item.kind == Item::Kind::Bool;
  case Kind::Float:
    return item.isNumber();
  case Kind::Scalar:
    return item.isNumber() || item.kind == Item::Kind::Complex;
  case Kind::String:
    return item.kind == Item::Kind::String || item.kind == Item::Kind::MemoryFormat;
  case Kind::DType:
    return item.kind == Item::Kind::DType;
  case Kind::Device:
    return item.kind == Item::Kind::Device || item.kind == Item::Kind::String;
  default:
    return false;
  }
}

bool accepts(const Parameter &parameter, const Argument &argument) {
  std::optional<Kind> element = elementOf(parameter.kind);
  return (element || !argument.isList) && llvm::all_of(argument.items, [&](const Item &item) {
           return accepts(element.value_or(parameter.kind), item);
         });
}

/// Whether an argument says only how eager lays out or moves memory, which changes no value.
bool isIgnorable(const Argument &argument) {
  if (argument.is(Item::Kind::Layout))
    return argument.items[0].literal.integer() == stridedLayout;
  return llvm::is_contained({"memory_format", "pin_memory", "non_blocking", "requires_grad"},
                            argument.name);
}

/// The node's arguments, with a list such as `hx` spread over the op's `hx_0`, `hx_1` and so on.
Node spreadLists(const Node &node, const aten::OpSchema &schema) {
  Node spread;
  for (const Argument &argument : node.inputs) {
    std::vector<Argument> parts;
    for (const Parameter &parameter : schema.parameters)
      if (argument.isList && parts.size() < argument.items.size() &&
          parameter.name == concat(argument.name, "_", parts.size()))
        parts.push_back({.name = parameter.name, .items = {argument.items[parts.size()]}});
    if (parts.empty() || parts.size() != argument.items.size())
      parts = {argument};
    llvm::append_range(spread.inputs, parts);
  }
  // Overloads and aliases differ in what they call their first operand: `self`, `input`, `A` or
  // `a`.
  if (!spread.inputs.empty() && !schema.parameters.empty()) {
    Argument &first = spread.inputs.front();
    const Parameter &wanted = schema.parameters.front();
    if (first.is(Item::Kind::Tensor) && wanted.kind == Kind::Tensor && !spread.find(wanted.name) &&
        llvm::none_of(schema.parameters,
                      [&](const Parameter &x) { return std::string_view(x.name) == first.name; }))
      first.name = wanted.name;
  }
  return spread;
}

/// The argument for a parameter, or null if it is absent or None.
const Argument *argumentFor(const Node &node, const Parameter &parameter) {
  const Argument *argument = node.find(parameter.name);
  return argument && !argument->is(Item::Kind::None) ? argument : nullptr;
}

/// Null if the attribute needs a compile-time value and the number has none.
Attribute numberAttribute(Kind kind, const Number &number, mlir::MLIRContext *context) {
  if (kind == Kind::Size && number.integer())
    return aten::encode(context, *number.integer());
  std::optional<aten::Scalar> scalar = number.scalar();
  if (!scalar || kind == Kind::Scalar)
    return aten::encode(context, scalar);
  if (kind == Kind::Float)
    return aten::encode(context, scalar->asDouble());
  std::optional<std::int64_t> constant =
      number.integer() ? number.integer()->constant() : std::nullopt;
  if (kind == Kind::Bool && constant)
    return aten::encode(context, *constant != 0);
  return aten::encode(context, constant);
}

Attribute attributeOf(const Parameter &parameter, const Item &item, const GraphFrame &frame,
                      mlir::MLIRContext *context) {
  Kind kind = elementOf(parameter.kind).value_or(parameter.kind);
  switch (item.kind) {
  case Item::Kind::String:
    return aten::encode(context, kind == Kind::Device ? aten::canonicalDevice(item.literal.string())
                                                      : std::string(item.literal.string()));
  case Item::Kind::Complex:
    return aten::encode(context, GraphFrame::complexOf(item));
  case Item::Kind::MemoryFormat:
    return aten::encode(context, memoryFormatOf(item.literal));
  case Item::Kind::DType:
    return aten::encode(context, dtypeOf(item.literal));
  case Item::Kind::Device:
    return aten::encode(context, deviceOf(item.literal));
  default:
    if (Attribute attribute = numberAttribute(kind, frame.numberOf(item), context))
      return attribute;
    aten::unsupported("a value of '", parameter.name.str(), "' that depends on the inputs");
  }
}

} // namespace

std::string memoryFormatOf(Json code) {
  constexpr std::array names{"contiguous", "channels_last", "channels_last_3d", "preserve"};
  if (code.integer() < 1 || code.integer() > std::ssize(names))
    aten::unsupported("memory format number ", code.integer());
  return names[code.integer() - 1];
}

std::string mismatchOf(const Node &exported, const aten::OpSchema &schema) {
  Node node = spreadLists(exported, schema);
  for (const Argument &argument : node.inputs) {
    if (argument.is(Item::Kind::None) ||
        (argument.name == "out" && argument.is(Item::Kind::Tensor)))
      continue;
    auto parameter =
        std::ranges::find(schema.parameters, llvm::StringRef(argument.name), &Parameter::name);
    if (parameter == schema.parameters.end() && !isIgnorable(argument))
      return concat("with '", argument.name, "'");
    if (parameter != schema.parameters.end() && !accepts(*parameter, argument))
      return concat("with this type of '", argument.name, "'");
  }
  for (const Parameter &parameter : schema.parameters)
    if (!parameter.mayBeAbsent && !argumentFor(node, parameter))
      return concat("without '", parameter.name.str(), "'");
  return "";
}

llvm::SmallVector<aten::Expr> buildOp(const Node &exported, const aten::OpSchema &schema,
                                      const GraphFrame &frame, const Autocast &autocast) {
  Node node = spreadLists(exported, schema);
  aten::Scope &scope = aten::Scope::current();
  mlir::MLIRContext *context = scope.builder().getContext();
  std::optional<Factor> factor = Factor::of(exported, schema, frame);
  OpDraft op{schema};
  auto &operands = op.operands;
  auto &attributes = op.attributes;
  for (const Parameter &parameter : schema.parameters) {
    const Argument *argument = argumentFor(node, parameter);
    if (parameter.name == "result_count") {
      attributes.emplace_back(parameter.name,
                              aten::encode(context, std::int64_t{std::ssize(exported.outputs)}));
    } else if (!argument) {
      if (parameter.kind == Kind::Tensor)
        operands.emplace_back();
    } else if (parameter.isOperand()) {
      for (const Item &item : argument->items) {
        aten::Expr operand = frame.operandOf(item);
        operands.push_back(operand ? aten::Expr(operand.value(), parameter.name) : operand);
      }
    } else if (factor && parameter.name == factor->parameter) {
      attributes.emplace_back(parameter.name, aten::encode(context, 1.0));
    } else {
      llvm::SmallVector<Attribute> values;
      for (const Item &item : argument->items)
        values.push_back(attributeOf(parameter, item, frame, context));
      attributes.emplace_back(parameter.name, elementOf(parameter.kind)
                                                  ? mlir::ArrayAttr::get(context, values)
                                                  : values.front());
    }
  }
  const Argument *out = node.find("out");
  // A backward op may have an operand of this name.
  bool hasOut =
      out && out->is(Item::Kind::Tensor) &&
      llvm::none_of(schema.parameters, [](const Parameter &x) { return x.name == "out"; });
  if (autocast.isEnabled() && !hasOut)
    autocast.castOperands(exported, frame.graph().recordedDType(exported), operands);
  if (hasOut)
    adoptDTypeOfOut(op, frame.tensorOf(out->items.front()));
  applyDefaultDType(op, exported.defaultDType);
  if (factor)
    factor->scale(schema, operands);
  updateRunningStatistics(op);
  mlir::ResultRange built = scope.build(schema, operands, attributes)->getResults();
  llvm::SmallVector<aten::Expr> results(built.begin(), built.end());
  if (factor)
    results.front() = factor->narrow(results.front());
  if (!hasOut)
    return results;
  if (results.size() != 1)
    aten::unsupported("one 'out' for ", results.size(), " results");
  return {writeToOut(exported, frame.tensorOf(out->items.front()), results.front())};
}

} // namespace atenc::importer
