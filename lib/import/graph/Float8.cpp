#include "lib/import/graph/Float8.h"

#include "dialects/aten/Builders.h"
#include "lib/import/graph/Nodes.h"

namespace atenc::importer {

static bool converts(const Node &node) {
  return opOf(node) == "aten.to" || opOf(node) == "aten._to_copy";
}

static std::string float8OfFirst(const Node &node, const Graph &graph) {
  return node.inputs.empty() || node.inputs[0].isList ? ""
                                                      : float8Of(node.inputs[0].items[0], graph);
}

std::string float8Of(const Item &item, const Graph &graph) {
  Json type = item.kind == Item::Kind::Tensor ? graph.recorded(item) : Json();
  return type && isFloat8(type["dtype"]) ? nameOfDTypeCode(type["dtype"].integer()) : "";
}

std::string misusedFloat8Of(const Node &node, const Graph &graph) {
  std::string first = float8OfFirst(node, graph);
  const aten::OpSchema *schema = aten::findSchema(node.target);
  bool rearranges = schema && !converts(node) && (schema->isView || opOf(node) == "aten.embedding");
  for (const Item &output : node.outputs)
    if (std::string own = float8Of(output, graph); own != (rearranges ? first : ""))
      return own.empty() ? first : own;
  size_t allowed = rearranges || converts(node) || opOf(node) == "aten._assert_tensor_metadata";
  for (const Argument &argument :
       llvm::ArrayRef(node.inputs).drop_front(std::min(allowed, node.inputs.size())))
    for (const Item &item : argument.items)
      if (std::string own = float8Of(item, graph); !own.empty())
        return own;
  return "";
}

aten::Expr importFloat8Conversion(const Node &node, const GraphFrame &frame) {
  std::string format = converts(node) ? float8OfFirst(node, frame.graph()) : "";
  Json type =
      format.empty() || node.outputs.empty() ? Json() : frame.graph().recorded(node.outputs[0]);
  if (!type)
    return {};
  return aten::toCopy(aten::primFromFloat8(frame.tensorOf(node.inputs[0].items[0]), format),
                      dtypeOf(type["dtype"]), deviceOf(type["device"]));
}

} // namespace atenc::importer
