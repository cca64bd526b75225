#include "lib/import/graph/DefaultDType.h"

#include "dialects/aten/rules/Common.h"

namespace atenc::importer {
namespace {

bool hasOnlyIntegers(const Argument &argument, const Graph &graph) {
  return llvm::all_of(argument.items, [&](const Item &item) {
    Json type = item.kind == Item::Kind::Tensor ? graph.recorded(item) : Json();
    std::optional<DType> dtype = type ? dtypeOfCode(type["dtype"].integer()) : std::nullopt;
    return dtype ? !isFloat(realDType(*dtype)) : item.kind != Item::Kind::Tensor;
  });
}

/// The recorded dtype of the node's result, if only the default can have chosen it.
std::optional<DType> defaultShownBy(const Node &node, const Graph &graph) {
  const aten::OpSchema *schema = aten::findSchema(node.target);
  // These two give f64 for integers.
  if (!schema || llvm::is_contained({"aten.float_power", "aten.bincount"}, schema->name))
    return std::nullopt;
  for (const Argument &argument : node.inputs) {
    bool mayChoose = !isFactory(*schema) || argument.name == "out";
    if (argument.is(Item::Kind::DType) || (mayChoose && !hasOnlyIntegers(argument, graph)))
      return std::nullopt;
  }
  DType dtype = realDType(graph.recordedDType(node).value_or(DType::Bool));
  return isFloat(dtype) ? std::optional(dtype) : std::nullopt;
}

void forEachNode(Graph &graph, llvm::function_ref<void(Node &, const Graph &)> visit) {
  for (Node &node : graph.nodes) {
    visit(node, graph);
    for (Graph &body : node.bodies)
      forEachNode(body, visit);
  }
}

} // namespace

void findDefaultDTypes(Graph &graph, DType fallback) {
  std::optional<DType> latest;
  std::vector<Node *> undecided;
  auto decide = [&](DType dtype) {
    for (Node *node : std::exchange(undecided, {}))
      node->defaultDType = dtype;
  };
  forEachNode(graph, [&](Node &node, const Graph &owner) {
    undecided.push_back(&node);
    if (std::optional<DType> shown = defaultShownBy(node, owner))
      latest = shown;
    if (latest)
      decide(*latest);
  });
  decide(fallback);
}

void applyDefaultDType(OpDraft &op, DType dtype) {
  if (dtype == DType::F32)
    return;
  aten::Inference inferred = op.infer();
  if (isFactory(op.schema) && !op.dtype() && inferred.dtype == DType::F32)
    op.setDType(dtype);
  if (isFactory(op.schema) && !op.dtype() && inferred.dtype == DType::Complex64)
    op.setDType(aten::complexDType(dtype));
  if (realDType(inferred.commonDType.value_or(DType::Bool)) != DType::F32)
    return;

  llvm::SmallVector<std::size_t> tensors, numbers;
  for (auto [position, operand] : llvm::enumerate(op.operands)) {
    if (!operand || !llvm::is_contained(inferred.promoted, operand.name()))
      continue;
    if (!operand.isNumber() && aten::isInexact(operand.dtype()))
      return;
    if (position > 0 || !op.schema.isInPlace())
      (operand.isNumber() ? numbers : tensors).push_back(position);
  }
  // To multiply or divide f16 or bf16 by a single value, eager converts that value to f32 instead.
  if (tensors.size() == 2 && op.operands.back().numel() == 1 &&
      llvm::is_contained({"aten.mul", "aten.div"}, op.schema.name))
    tensors.pop_back();
  // One float tensor decides the promotion, so numbers stay numbers where there is a tensor.
  for (std::size_t position : tensors.empty() ? numbers : tensors)
    op.cast(position, inferred.commonDType == DType::F32 ? dtype : aten::complexDType(dtype));
}

} // namespace atenc::importer
