// The text form of the dialect's types, attributes and ops.

#include "dialects/aten/Inference.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// sum := product (('+' | '-') product)*, product := factor ('*' factor)*
class SymIntParser {
public:
  explicit SymIntParser(AsmParser &parser) : parser_(parser) {}

  SymInt sum() {
    SymInt value = product();
    for (;;) {
      if (succeeded(parser_.parseOptionalPlus()))
        value += product();
      else if (succeeded(parser_.parseOptionalMinus()))
        value = value - product();
      else
        return value;
    }
  }

private:
  SymInt product() {
    SymInt value = factor();
    while (succeeded(parser_.parseOptionalStar()))
      value *= factor();
    return value;
  }

  SymInt factor() {
    if (++depth_ > maxDepth)
      refuse("an integer expression is nested more than ", maxDepth, " deep");
    SymInt value = succeeded(parser_.parseOptionalMinus()) ? -factor() : primary();
    --depth_;
    return value;
  }

  SymInt primary() {
    int64_t constant = 0;
    if (OptionalParseResult parsed = parser_.parseOptionalInteger(constant); parsed.has_value()) {
      expect(*parsed);
      return constant;
    }
    if (succeeded(parser_.parseOptionalLParen())) {
      SymInt value = sum();
      expect(parser_.parseRParen());
      return value;
    }
    if (StringRef name; succeeded(parser_.parseOptionalKeyword(&name)))
      return failed(parser_.parseOptionalLParen()) ? SymInt::symbol(name.str()) : call(name);
    SymIntAttr alias;
    expect(parser_.parseAttribute(alias));
    return alias.getValue();
  }

  SymInt call(StringRef name) {
    SymInt lhs = sum();
    expect(parser_.parseComma());
    SymInt rhs = sum();
    expect(parser_.parseRParen());
    if (std::optional<SymInt> value = applyFunction(name, lhs, rhs))
      return *value;
    refuse("unknown integer function '", name.str(), "'");
  }

  static void expect(ParseResult result) {
    if (failed(result))
      refuse("expected an integer expression");
  }

  static constexpr int maxDepth = 200;
  AsmParser &parser_;
  int depth_ = 0;
};

/// True of a loop's index that was parsed: a symbol with no range, named like `i0`.
bool readsBackFromItsName(const Atom &symbol) {
  StringRef name = symbol.name;
  return symbol.range == Range() && !name.empty() && llvm::isAlpha(name.front()) &&
         llvm::all_of(name.drop_front(), llvm::isDigit);
}

ParseResult parseDType(AsmParser &parser, DType &dtype) {
  StringRef name;
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseKeyword(&name))
    return failure();
  std::optional<DType> named = dtypeNamed(name);
  if (!named)
    return parser.emitError(location, "unknown dtype '") << name << "'";
  dtype = *named;
  return success();
}

/// Without `-> types`, the results are inferred.
ParseResult parseResults(OpAsmParser &parser, OperationState &op) {
  if (succeeded(parser.parseOptionalArrow()))
    return parser.parseTypeList(op.types);
  MLIRContext *context = parser.getContext();
  StringRef name = op.name.getStringRef();
  Status status = guarded([&] {
    Arguments arguments(*findSchema(name), op.operands, op.attributes.getDictionary(context));
    op.addTypes(infer(arguments).types(context));
  });
  if (status)
    return success();
  return parser.emitError(parser.getNameLoc()) << name << ": " << status.message();
}

/// `aten.op %a, %b {attributes} : !a, !b -> !result`
ParseResult parseOp(OpAsmParser &parser, OperationState &op) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  bool takesOperands =
      llvm::any_of(findSchema(op.name.getStringRef())->parameters,
                   [](const Parameter &parameter) { return parameter.isOperand(); });
  return failure((takesOperands && parser.parseOperandList(operands)) ||
                 parser.parseOptionalAttrDict(op.attributes) ||
                 (!operands.empty() && parser.parseColonTypeList(types)) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(), op.operands) ||
                 parseResults(parser, op));
}

void printOp(Operation *op, OpAsmPrinter &printer) {
  if (op->getNumOperands())
    printer << ' ' << op->getOperands();
  printer.printOptionalAttrDict(op->getAttrs());
  if (op->getNumOperands())
    printer << " : " << op->getOperandTypes();
  if (op->getNumResults())
    printer << " -> " << op->getResultTypes();
}

} // namespace

ParseResult parseSymInt(AsmParser &parser, SymInt &value) {
  SMLoc location = parser.getCurrentLocation();
  Status status = guarded([&] { value = SymIntParser(parser).sum(); });
  return status ? success() : ParseResult(parser.emitError(location, status.message()));
}

void printSymInt(AsmPrinter &printer, const SymInt &value, MLIRContext *context) {
  value.print([&](std::string_view text) { printer << StringRef(text); },
              [&](const Atom &atom) {
                if (atom.kind == Atom::Kind::Index || readsBackFromItsName(atom))
                  printer << atom.name;
                else
                  printer << SymIntAttr::get(context, SymInt::symbol(atom.name, atom.range));
              });
}

ParseResult parseShape(AsmParser &parser, Shape &shape) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parseSymInt(parser, shape.emplace_back()); });
}

void printShape(AsmPrinter &printer, const Shape &shape, MLIRContext *context) {
  printer << '[';
  llvm::interleaveComma(shape, printer,
                        [&](const SymInt &size) { printSymInt(printer, size, context); });
  printer << ']';
}

Type TensorType::parse(AsmParser &parser) {
  Meta meta;
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseLess() || parseShape(parser, meta.shape) || parser.parseComma() ||
      parseDType(parser, meta.dtype) || parser.parseComma() || parser.parseString(&meta.device) ||
      parser.parseGreater())
    return {};
  if (meta.device.empty() ||
      llvm::any_of(meta.shape, [](const SymInt &size) { return size.range().max < 0; })) {
    parser.emitError(location, "a tensor needs a device, and sizes that are not negative");
    return {};
  }
  return meta.type(parser.getContext());
}

void TensorType::print(AsmPrinter &printer) const {
  printer << '<';
  printShape(printer, getShape(), getContext());
  printer << ", " << StringRef(nameOf(getDtype())) << ", ";
  printer.printString(getDevice());
  printer << '>';
}

Type NumberType::parse(AsmParser &parser) {
  DType dtype{};
  SMLoc location = parser.getCurrentLocation();
  if (parser.parseLess() || parseDType(parser, dtype) || parser.parseGreater())
    return {};
  if (!llvm::is_contained({DType::Bool, DType::I64, DType::F64, DType::Complex128}, dtype)) {
    parser.emitError(location, "a number is bool, i64, f64 or complex128");
    return {};
  }
  return get(parser.getContext(), dtype);
}

void NumberType::print(AsmPrinter &printer) const {
  printer << '<' << StringRef(nameOf(getDtype())) << '>';
}

Attribute SymIntAttr::parse(AsmParser &parser, Type) {
  SymInt value;
  if (parser.parseLess())
    return {};
  if (succeeded(parser.parseOptionalKeyword("symbol"))) {
    std::string name;
    Range range;
    if (parser.parseString(&name) ||
        (succeeded(parser.parseOptionalKeyword("min")) && parser.parseInteger(range.min)) ||
        (succeeded(parser.parseOptionalKeyword("max")) && parser.parseInteger(range.max)))
      return {};
    if (range.min > range.max) {
      parser.emitError(parser.getNameLoc(), "the range of a symbol may not be empty");
      return {};
    }
    value = SymInt::symbol(name, range);
  } else if (parseSymInt(parser, value)) {
    return {};
  }
  return parser.parseGreater() ? Attribute() : get(parser.getContext(), value);
}

void SymIntAttr::print(AsmPrinter &printer) const {
  printer << '<';
  if (const Atom *atom = getValue().atom(); atom && atom->kind == Atom::Kind::Symbol) {
    printer << "symbol ";
    printer.printString(atom->name);
    if (atom->range.min != Range::minusInfinity)
      printer << " min " << atom->range.min;
    if (atom->range.max != Range::infinity)
      printer << " max " << atom->range.max;
  } else {
    printSymInt(printer, getValue(), getContext());
  }
  printer << '>';
}

std::optional<Dialect::ParseOpHook> AtenDialect::getParseOperationHook(StringRef name) const {
  const OpSchema *schema = findSchema(name);
  return schema && schema->name == name ? std::optional<ParseOpHook>(parseOp) : std::nullopt;
}

llvm::unique_function<void(Operation *, OpAsmPrinter &)>
AtenDialect::getOperationPrinter(Operation *) const {
  return printOp;
}

} // namespace atenc::aten
