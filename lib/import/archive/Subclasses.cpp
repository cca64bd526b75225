#include "lib/import/archive/Subclasses.h"

#include "lib/import/Errors.h"

#include "llvm/ADT/StringMap.h"

namespace atenc::importer {

void unwrapSubclasses(ExportedProgram &program) {
  Graph &graph = program.graph;
  // Positions among the inputs, by the name of a value and by the key of an inner tensor.
  llvm::StringMap<std::size_t> weights, inner;
  for (auto [position, spec] : llvm::enumerate(program.inputs))
    if (spec.kind == InputSpec::Kind::Weight || spec.kind == InputSpec::Kind::Constant)
      weights[graph.inputs[position].name] = position;

  auto unwrap = [&](const Node &node) {
    if (node.target != "export.access_subclass_inner_tensor.default")
      return false;
    auto outer = weights.find(node.item("src_subclass_tensor").name);
    if (outer == weights.end())
      return false;
    if (node.outputs.size() != 1 || node.outputs[0].kind != Item::Kind::Tensor)
      damaged("expects the inside of a tensor subclass to be one tensor");
    std::string key =
        concat(program.inputs[outer->second].name, ".", node.item("attr").literal.string());
    auto [known, isNew] = inner.try_emplace(key, graph.inputs.size());
    if (isNew) {
      graph.inputs.push_back(node.outputs[0]);
      program.inputs.push_back({InputSpec::Kind::Weight, program.innerKeys.emplace_back(key)});
    }
    weights[node.outputs[0].name] = known->second;
    return true;
  };
  std::vector<Node> kept;
  for (Node &node : graph.nodes)
    if (!unwrap(node))
      kept.push_back(std::move(node));
  graph.nodes = std::move(kept);
  if (inner.empty())
    return;

  // A layer that is called twice may read an inner tensor under two names.
  auto rename = [&](Item &item) {
    if (auto weight = weights.find(item.name); weight != weights.end())
      item.name = graph.inputs[weight->second].name;
  };
  for (Node &node : graph.nodes)
    for (Argument &argument : node.inputs)
      llvm::for_each(argument.items, rename);
  llvm::for_each(graph.outputs, rename);
}

} // namespace atenc::importer
