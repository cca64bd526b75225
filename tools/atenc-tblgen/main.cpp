// Generates, from one family of op definitions, what mlir-tblgen does not: schemas with their
// rules, builder functions, the declarations that bind formulas to ops, and the op reference.

#include "llvm/TableGen/Main.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Record.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace {

cl::opt<std::string> family("family", cl::desc("The name of the family of ops"));

struct Parameter {
  StringRef name;
  const Record *definition;

  StringRef field(StringRef key) const { return definition->getValueAsString(key); }
  StringRef type() const { return field("cppParameterType"); }
  bool mayBeAbsent() const { return definition->getValueAsBit("mayBeAbsent"); }
  bool isOperand() const { return field("kind").starts_with("Tensor"); }

  /// The text `, T(value)` for a parameter with a default, to append to an argument list.
  std::string fallbackArgument() const {
    return field("fallback").empty() ? "" : formatv(", {0}({1})", type(), field("fallback")).str();
  }

  /// The C++ expression that reads this parameter from `arguments`.
  std::string read() const {
    if (isOperand())
      return formatv("arguments.operand{0}(\"{1}\")", field("kind") == "Tensors" ? "List" : "",
                     name);
    return formatv("arguments.attribute<{0}>(\"{1}\"{2})", type(), name, fallbackArgument());
  }
};

struct Op {
  explicit Op(const Record *record) : record(record) {
    const DagInit *arguments = record->getValueAsDag("arguments");
    for (auto [argument, name] : arguments->getArgAndNames()) {
      const auto *definition = dyn_cast<DefInit>(argument);
      if (!name || !definition || !definition->getDef()->isSubClassOf("Aten_Parameter"))
        PrintFatalError(record, "each argument must be a named parameter of AtenOp.td");
      parameters.push_back({name->getValue(), definition->getDef()});
    }
    const DagInit *results = record->getValueAsDag("results");
    resultCount = results->getNumArgs();
    if (resultCount == 1 && cast<DefInit>(results->getArg(0))->getDef()->isSubClassOf("Variadic"))
      resultCount.reset();
  }

  StringRef mnemonic() const { return record->getValueAsString("opName"); }
  StringRef functionalForm() const { return record->getValueAsString("functionalForm"); }

  /// `MaskedScatter` for `Aten_MaskedScatterOp`.
  std::string stem() const {
    StringRef name = record->getName().split('_').second;
    name.consume_back("Op");
    return name.str();
  }

  std::string formulaName() const {
    StringRef shared = record->getValueAsString("formula");
    return "decompose" + (shared.empty() ? stem() : shared.str());
  }

  std::string builderName() const {
    std::string name = stem();
    name.front() = toLower(name.front());
    return name;
  }

  std::string resultType() const {
    if (!resultCount)
      return "std::vector<Expr>";
    if (*resultCount <= 1)
      return *resultCount ? "Expr" : "void";
    return formatv("std::array<Expr, {0}>", *resultCount);
  }

  std::string signature(const Twine &name, bool withDefaults = false) const {
    std::vector<std::string> declarations;
    for (const Parameter &parameter : reverse(parameters)) {
      withDefaults &= parameter.mayBeAbsent();
      StringRef fallback = parameter.field("fallback").empty() ? "{}" : parameter.field("fallback");
      bool isLarge = parameter.type().contains("vector") || parameter.type().contains("string") ||
                     is_contained({"Size", "Sizes", "Ints", "Scalar"}, parameter.field("kind"));
      declarations.push_back(formatv(isLarge ? "const {0} &{1}{2}" : "{0} {1}{2}", parameter.type(),
                                     parameter.name, withDefaults ? (" = " + fallback).str() : ""));
    }
    return formatv("{0} {1}({2})", resultType(), name.str(), join(reverse(declarations), ", "));
  }

  const Record *record;
  std::vector<Parameter> parameters;
  /// Empty if the results are variadic.
  std::optional<unsigned> resultCount;
};

std::vector<Op> opsOf(const RecordKeeper &records) {
  ArrayRef<const Record *> definitions = records.getAllDerivedDefinitions("Aten_Op");
  return {definitions.begin(), definitions.end()};
}

void emitBuilderDeclarations(const RecordKeeper &records, raw_ostream &os) {
  os << "#pragma once\nnamespace atenc::aten {\n";
  for (const Op &op : opsOf(records))
    if (op.functionalForm().empty())
      os << op.signature(op.builderName(), /*withDefaults=*/true) << ";\n";
  os << "}\n";
}

void emitBuilder(const Op &op, raw_ostream &os) {
  os << op.signature(op.builderName()) << " {\n  Call call(\"aten." << op.mnemonic() << "\");\n";
  for (const Parameter &parameter : op.parameters) {
    if (parameter.isOperand())
      os << formatv("  call.operand({0});\n", parameter.name);
    else
      os << formatv("  call.attribute(\"{0}\", {0}{1});\n", parameter.name,
                    parameter.fallbackArgument());
  }
  if (op.resultCount == 0)
    os << "  call.build();\n";
  else if (op.resultCount == 1)
    os << "  return call.build().front();\n";
  else if (op.resultCount)
    os << "  return call.build<" << *op.resultCount << ">();\n";
  else
    os << "  return call.build();\n";
  os << "}\n";
}

void emitRules(const Op &op, raw_ostream &os) {
  os << "static void infer" << op.stem() << "(Inference &result, const Arguments &arguments) {\n";
  for (const Parameter &parameter : op.parameters)
    os << formatv("  [[maybe_unused]] const auto {0} = {1};\n", parameter.name, parameter.read());
  for (const Record *rule : op.record->getValueAsListOfDefs("rules"))
    os << "  " << rule->getValueAsString("body") << ";\n";
  os << "}\n";
}

void emitAutocast(const Op &op, raw_ostream &os) {
  os << ", .autocast = {";
  for (const Record *list : op.record->getRecords().getAllDerivedDefinitions("Autocast"))
    if (is_contained(list->getValueAsListOfDefs("ops"), op.record))
      for (StringRef device : list->getValueAsListOfStrings("devices"))
        os << formatv("{{\"{0}\", CastPolicy::{1}}, ", device, list->getValueAsString("policy"));
  os << "}";
}

void emitSchema(const Op &op, raw_ostream &os) {
  os << "  {.name = \"aten." << op.mnemonic() << "\",\n   .parameters = {";
  for (const Parameter &parameter : op.parameters)
    os << formatv("{{\"{0}\", Parameter::Kind::{1}, {2}, Placement::{3}}, ", parameter.name,
                  parameter.field("kind"), parameter.mayBeAbsent(), parameter.field("placement"));
  os << "},\n   .resultCount = " << (op.resultCount ? utostr(*op.resultCount) : "std::nullopt")
     << ", .rules = infer" << op.stem() << ", .aliases = {";
  for (StringRef alias : op.record->getValueAsListOfStrings("aliases")) {
    auto [library, name] =
        alias.contains("::") ? alias.split("::") : std::pair(StringRef("aten"), alias);
    os << '"' << library << '.' << name << "\", ";
  }
  os << "}";
  if (!op.functionalForm().empty())
    os << ", .functionalForm = \"aten." << op.functionalForm() << "\"";
  for (StringRef flag :
       {"promotesOperands", "isPointwise", "isView", "mayCopy", "hasEffects", "makesConstant"})
    os << formatv(", .{0} = {1}", flag, op.record->getValueAsBit(flag));
  if (StringRef role = op.record->getValueAsString("role"); !role.empty())
    os << ", .role = [](mlir::Operation *op) { return " << role << "; }";
  os << formatv(", .routine = \"{0}\", .aliasing = Aliasing::{1}",
                op.record->getValueAsString("routine"), op.record->getValueAsString("aliasing"));
  if (std::vector<StringRef> factor = op.record->getValueAsListOfStrings("factor"); !factor.empty())
    os << ", .factor = {\"" << join(factor, "\", \"") << "\"}";
  emitAutocast(op, os);
  os << "},\n";
}

void emitSchemas(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = opsOf(records);
  os << "namespace atenc::aten {\n";
  for (const Op &op : ops) {
    emitRules(op, os);
    if (op.functionalForm().empty())
      emitBuilder(op, os);
  }
  os << "std::span<const OpSchema> schemasOf" << family << "() {\n"
     << "static const OpSchema schemas[] = {\n";
  for (const Op &op : ops)
    emitSchema(op, os);
  os << "};\nreturn schemas;\n}\n}\n";
}

/// A formula that is missing, or whose parameters are not the op's, fails to link.
void emitFormulas(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = opsOf(records);
  erase_if(ops, [](const Op &op) { return !op.record->getValueAsBit("hasFormula"); });
  os << "namespace atenc::aten {\n";
  for (const Op &op : ops)
    os << (op.formulaName().ends_with('>') ? "template <int> static " : "static ")
       << op.signature(StringRef(op.formulaName()).split('<').first) << ";\n";
  os << "void add" << family << "Formulas(FormulaTable &table) {\n";
  for (const Op &op : ops) {
    std::string call = formatv("{0}({1})", op.formulaName(),
                               join(map_range(op.parameters, std::mem_fn(&Parameter::read)), ", "));
    os << "  table[\"aten." << op.mnemonic() << "\"] = [](const Arguments &arguments) {\n    "
       << (op.resultCount == 0 ? call + ";\n    return std::vector<Expr>()"
                               : "return listOf(" + call + ")")
       << ";\n  };\n";
  }
  os << "}\n}\n";
}

/// `name: Kind`, with `?` if it may be absent or with its default.
std::string describe(const Parameter &parameter) {
  std::string text = formatv("{0}: {1}", parameter.name, parameter.field("kind"));
  if (!parameter.field("fallback").empty())
    return text + " = " + parameter.field("fallback").str();
  return parameter.mayBeAbsent() ? text + "?" : text;
}

void emitReference(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = opsOf(records);
  llvm::sort(ops, [](const Op &lhs, const Op &rhs) { return lhs.mnemonic() < rhs.mnemonic(); });
  os << "\n## " << family << "\n\n| Op | Parameters | Meaning |\n| --- | --- | --- |\n";
  std::string details;
  for (const Op &op : ops) {
    if (!op.functionalForm().empty())
      continue;
    std::vector<StringRef> names = op.record->getValueAsListOfStrings("aliases");
    for (const Op &other : ops)
      if (other.functionalForm() == op.mnemonic())
        names.insert(names.begin(), other.mnemonic());
    names.insert(names.begin(), op.mnemonic());
    SmallVector<StringRef> summary;
    op.record->getValueAsString("summary").split(summary, '|');
    os << formatv("| `{0}` | {1} | {2} |\n", join(names, "`, `"),
                  join(map_range(op.parameters, describe), ", "), join(summary, "\\|"));
    if (StringRef description = op.record->getValueAsString("description").trim();
        !description.empty()) {
      SmallVector<StringRef> lines;
      description.split(lines, '\n');
      details += formatv("\n**`{0}`.** {1}\n", op.mnemonic(),
                         join(map_range(lines, [](StringRef line) { return line.trim(); }), "\n"));
    }
  }
  os << details;
}

const std::array<TableGen::Emitter::Opt, 4> generators{{
    {"gen-reference", emitReference, "Write the family's section of the op reference"},
    {"gen-builders", emitBuilderDeclarations, "Declare a function that builds each op"},
    {"gen-schemas", emitSchemas, "Define the schemas, their rules and the builder functions"},
    {"gen-formulas", emitFormulas, "Declare the formulas and bind them to their ops"},
}};

} // namespace

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv);
  return TableGenMain(argv[0], MultiFileTableGenMainFn());
}
