// The report of `atenc inspect`.

#include "lib/compiler/Source.h"
#include "lib/compiler/Tooling.h"
#include "lib/import/Errors.h"
#include "lib/import/Import.h"
#include "lib/import/ModelFile.h"
#include "lib/import/Text.h"
#include "lib/import/graph/Nodes.h"
#include "lib/import/graph/Signature.h"
#include "lib/import/graph/Survey.h"
#include "runtime/base/Text.h"

namespace atenc::compiler {
namespace {

using importer::InputSpec;
using importer::Item;
using importer::OutputSpec;

template <typename... Parts>
std::string lineOf(const Parts &...parts) {
  return "  " + printable(concat(parts...)) + "\n";
}

/// Each string holds complete, newline-terminated lines.
struct Report {
  std::string inputs, outputs;
  std::map<std::string, Range> symbols;
  importer::Tally ops;
  /// Why the model cannot be compiled.
  std::string verdict;

  void addSymbols(const Shape &shape) {
    for (const SymInt &size : shape)
      for (const SymInt &symbol : size.symbols())
        symbols.emplace(symbol.str(), symbol.range());
  }

  std::string str() const {
    std::string ranges;
    for (const auto &[name, range] : symbols)
      ranges +=
          lineOf(name, ": from ", range.min == Range::minusInfinity ? "-inf" : concat(range.min),
                 " to ", range.max == Range::infinity ? "inf" : concat(range.max));
    auto section = [](std::string_view title, const std::string &lines) {
      return lines.empty() ? "" : concat(title, ":\n", lines);
    };
    return section("inputs", inputs) + section("outputs", outputs) + section("symbols", ranges) +
           section("ops", ops.asTable()) + verdict;
  }
};

std::string describe(const Item &item, const importer::Graph &graph, importer::Symbols &symbols,
                     Report &report) {
  importer::Json recorded = graph.recorded(item);
  if (item.kind == Item::Kind::Tensor) {
    for (importer::Json size : recorded["sizes"].elements())
      report.addSymbols({symbols.tryValueOf(size).value_or(0)});
    return importer::describeRecorded(recorded, symbols);
  }
  if (item.name.empty()) {
    Result<std::string> text = guarded([&] { return importer::literalText(item); });
    return text && item.kind != Item::Kind::None ? "the constant " + *text
           : text                                ? "None"
                                                 : "an object";
  }
  if (item.kind != Item::Kind::Int)
    return item.kind == Item::Kind::Bool ? "bool" : "float";
  std::optional<SymInt> value = recorded ? symbols.tryValueOf(recorded) : std::nullopt;
  report.addSymbols({value.value_or(0)});
  return value ? concat("int ", *value) : "int";
}

/// The error from running the passes that need no weights; empty if they succeed.
std::string verdictOn(std::shared_ptr<const Source> source) {
  Result<std::string> text = emitStage(Source::intoModel(std::move(source)), "aten", {});
  return text ? "" : text.status().message() + "\n";
}

Report inspectProgram(const importer::ExportedProgram &program) {
  Report report;
  const importer::Graph &graph = program.graph;
  importer::Symbols symbols(program);
  for (auto [input, spec] : llvm::zip(graph.inputs, program.inputs))
    if (spec.kind == InputSpec::Kind::User)
      report.inputs += lineOf(spec.name, ": ", describe(input, graph, symbols, report));
  std::size_t results = 0;
  for (auto [output, spec] : llvm::zip(graph.outputs, program.outputs))
    if (spec.kind == OutputSpec::Kind::User)
      report.outputs += lineOf(importer::isResult(output) ? concat("output_", results++, ": ") : "",
                               describe(output, graph, symbols, report));
  report.ops = importer::Survey(program).ops;

  for (const std::string &name : symbols.widened())
    if (auto found = report.symbols.find(name); found != report.symbols.end())
      found->second.min = 2;

  auto scratch = std::make_shared<Source>();
  Status status =
      guarded([&] { importer::importProgram(program, /*archive=*/nullptr, *scratch->module); });
  report.verdict = status ? verdictOn(scratch) : status.message() + "\n";
  return report;
}

Report inspectFunction(mlir::func::FuncOp function) {
  Report report;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto name = function.getArgAttrOfType<mlir::StringAttr>(position, aten::attr::name);
    report.inputs +=
        lineOf(name ? name.str() : concat("arg", position), ": ", aten::describe(type));
    report.addSymbols(aten::Meta::of(type).shape);
  }
  for (auto [position, type] : llvm::enumerate(function.getResultTypes()))
    report.outputs += lineOf("output_", position, ": ", aten::describe(type));
  function.front().walk([&](mlir::Operation *op) {
    if (!op->hasTrait<mlir::OpTrait::IsTerminator>())
      report.ops.add(op->getName().getStringRef());
  });
  return report;
}

} // namespace

Result<std::string> inspectModel(const std::filesystem::path &path) {
  return guarded([&] {
    importer::ModelFile file(path);
    if (!file.isText)
      return importer::inContext(
          [&] { return path.string(); },
          [&] { return inspectProgram(importer::Archive(file.content).program()).str(); });
    auto source = std::make_shared<Source>();
    source->module = importer::parseText(file.content, path, source->context.get());
    return inspectFunction(importer::functionOf(*source->module)).str() + verdictOn(source);
  });
}

} // namespace atenc::compiler
