#include "lib/import/graph/Survey.h"

#include "lib/import/graph/Float8.h"
#include "lib/import/graph/Nodes.h"
#include "runtime/base/Text.h"

#include <iomanip>

namespace atenc::importer {
namespace {

/// The first source line that reads each value of a graph.
llvm::DenseMap<llvm::StringRef, SourceLine> firstReads(const Graph &graph) {
  llvm::DenseMap<llvm::StringRef, SourceLine> reads;
  for (const Node &node : graph.nodes)
    for (const Argument &argument : node.inputs)
      for (const Item &item : argument.items)
        reads.try_emplace(item.name, node.source);
  for (const Item &output : graph.outputs)
    reads.try_emplace(output.name);
  return reads;
}

} // namespace

void Tally::add(std::string_view name, std::string_view source) {
  auto found = entries_.find(name);
  Entry &entry = found == entries_.end() ? entries_[std::string(name)] : found->second;
  ++entry.count;
  if (entry.firstSource.empty())
    entry.firstSource = source;
}

std::string Tally::withSources() const {
  std::vector<std::string> lines;
  for (const auto &[name, entry] : entries_) {
    bool isSingle = entry.count == 1;
    std::string where = entry.firstSource.empty()
                            ? ""
                            : concat(isSingle ? ", at " : ", first at ", entry.firstSource);
    lines.push_back(
        printable(concat("  ", name, " (", entry.count, isSingle ? " use" : " uses", where, ")")));
  }
  return llvm::join(lines, "\n");
}

std::string Tally::asTable() const {
  std::string table;
  for (const auto &[name, entry] : entries_)
    table += concat(std::setw(6), entry.count, "  ", printable(name), "\n");
  return table;
}

Survey::Survey(const ExportedProgram &program) {
  const Graph &graph = program.graph;
  auto reads = firstReads(graph);
  for (const OutputSpec &spec : program.outputs) {
    if (spec.kind == OutputSpec::Kind::Other)
      missing.add(concat("an output of kind ", spec.what));
    if (spec.kind == OutputSpec::Kind::Mutation)
      reads.try_emplace(graph.inputs[spec.target].name);
  }
  for (auto [input, spec] : llvm::zip(graph.inputs, program.inputs)) {
    if (spec.kind == InputSpec::Kind::Other)
      missing.add(concat("an input of kind ", spec.name));
    isNeeded.push_back(spec.kind == InputSpec::Kind::User || reads.contains(input.name));
    if (isNeeded.back())
      checkType(graph, input, reads.lookup(input.name));
    if (std::string float8 = float8Of(input, graph);
        !float8.empty() && spec.kind == InputSpec::Kind::User)
      missing.add("dtype " + float8, reads.lookup(input.name).str());
  }
  for (const Item &output : graph.outputs)
    if (std::string float8 = float8Of(output, graph); !float8.empty())
      missing.add("dtype " + float8);
  visit(graph);
}

void Survey::visit(const Graph &graph) {
  for (const Node &node : graph.nodes) {
    ops.add(node.target);
    if (std::string what = whatIsMissing(node); !what.empty()) {
      missing.add(what, node.source.str());
      missingNodes.insert(&node);
    }
    if (std::string float8 = misusedFloat8Of(node, graph); !float8.empty()) {
      missing.add("dtype " + float8, node.source.str());
      missingNodes.insert(&node);
    }
    for (const Item &output : node.outputs)
      if (!checkType(graph, output, node.source))
        missingNodes.insert(&node);
    for (const Graph &body : node.bodies)
      visit(body);
  }
}

bool Survey::checkType(const Graph &graph, const Item &item, const SourceLine &source) {
  Json type = item.kind == Item::Kind::Tensor ? graph.recorded(item) : Json();
  if (!type)
    return true;
  std::int64_t code = type["dtype"].integer();
  Json layout = type.find("layout");
  bool isStrided = !layout || layout.integer() == stridedLayout;
  bool isKnown = dtypeOfCode(code) || isFloat8(type["dtype"]);
  if (!isKnown)
    missing.add("dtype " + nameOfDTypeCode(code), source.str());
  if (!isStrided)
    missing.add("a tensor that is sparse or otherwise not strided", source.str());
  return isKnown && isStrided;
}

} // namespace atenc::importer
