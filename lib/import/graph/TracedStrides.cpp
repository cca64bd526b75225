#include "lib/import/graph/TracedStrides.h"

#include "dialects/aten/InferOrderAttr.h"
#include "lib/import/graph/Binding.h"
#include "passes/functionalize/EagerOrder.h"

namespace atenc::importer {
namespace {

bool isMatrixOrMore(const Item &item, const Graph &graph) {
  return item.kind == Item::Kind::Tensor &&
         graph.recorded(item).find("sizes").elements().size() > 1;
}

/// Empty if an operand was not recorded.
std::optional<aten::CallExample> exampleOf(const Node &node, const Graph &graph) {
  aten::CallExample call;
  for (const Argument &argument : node.inputs) {
    std::string name(argument.name);
    for (auto [position, item] : llvm::enumerate(argument.items)) {
      if (item.kind == Item::Kind::Tensor) {
        Json type = graph.recorded(item);
        if (!type)
          return std::nullopt;
        auto [shape, strides] = exampleLayoutOf(type);
        call.operands.push_back({name, std::move(shape), std::move(strides),
                                 nameOfDTypeCode(type["dtype"].integer()),
                                 static_cast<std::int64_t>(position)});
      } else if (item.kind == Item::Kind::Int) {
        // An int that depends on data is taken to be positive.
        Json hint = item.name.empty() ? item.literal : hintOf(graph.recorded(item));
        call.integers[name].push_back(hint ? hint.integer() : 1);
      } else if (item.kind == Item::Kind::String) {
        call.strings[name] = item.literal.string();
      }
    }
  }
  return call;
}

bool needsOrderInferred(const Node &node, const Graph &graph) {
  const Item &first = node.outputs.front();
  if (deviceOf(graph.recorded(first)["device"]) != aten::hostDevice)
    return false;
  // `aten.dim_order` covers only the first result, and not others such as the indices of `sort`.
  for (const Item &other : llvm::drop_begin(node.outputs))
    if (isMatrixOrMore(other, graph) && dimOrderOf(graph.recorded(other)) &&
        exampleLayoutOf(graph.recorded(other)).shape ==
            exampleLayoutOf(graph.recorded(first)).shape)
      return true;
  std::optional<aten::CallExample> call =
      aten::mayBeMistraced(node.target) ? exampleOf(node, graph) : std::nullopt;
  if (!call)
    return false;
  auto [shape, strides] = exampleLayoutOf(graph.recorded(first));
  std::optional<aten::Dims> order = aten::eagerOrder(node.target, *call, shape);
  return order && !aten::isInOrder(shape, strides, *order);
}

} // namespace

void recordOrder(const Node &node, const Graph &graph, mlir::Operation *op) {
  if (node.outputs.empty() || !isMatrixOrMore(node.outputs.front(), graph))
    return;
  if (std::optional<aten::Dims> order = dimOrderOf(graph.recorded(node.outputs.front())))
    op->setAttr(aten::attr::dimOrder, aten::encode(op->getContext(), *order));
  const Argument *format = node.find("memory_format");
  if (format && format->is(Item::Kind::MemoryFormat) &&
      memoryFormatOf(format->items.front().literal) != "preserve")
    op->setAttr(aten::attr::fixedOrder, mlir::UnitAttr::get(op->getContext()));
  else if (needsOrderInferred(node, graph))
    op->setAttr(aten::attr::inferOrder, mlir::UnitAttr::get(op->getContext()));
}

void recordOffsetOfEmptyView(const Node &node, const Graph &graph, Symbols &symbols,
                             mlir::Operation *op) {
  if (!op->getName().getStringRef().starts_with("aten.as_strided") ||
      op->hasAttr("storage_offset") || aten::Expr(op->getOperand(0)).numel() != 0)
    return;
  // Tracing moves the offset of an empty diagonal, which eager does not.
  for (mlir::Operation *view = op; view && aten::schemaOf(view) && view->getNumOperands() > 0 &&
                                   (view == op || aten::schemaOf(view)->isView);
       view = view->getOperand(0).getDefiningOp())
    if (aten::schemaOf(view)->name == "aten.diagonal")
      return;
  if (Json recorded = graph.recorded(node.item("self")).find("storage_offset"))
    if (std::optional<SymInt> offset = symbols.tryValueOf(recorded))
      op->setAttr("storage_offset", aten::encode(op->getContext(), *offset));
}

} // namespace atenc::importer
