#include "lib/import/graph/CustomOps.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Functions.h"

namespace atenc::importer {

using aten::Expr;

static bool isCustom(const Node &node) {
  return node.target.count('.') == 2 && !aten::findSchema(node.target) &&
         !llvm::is_contained({"aten", "prim", "prims", "torch", "export", "quantized", "profiler",
                              "_c10d_functional"},
                             node.target.split('.').first);
}

void findCustomOps(Graph &graph) {
  // Such as a library's query of its own version, when a model imports it during the export.
  llvm::erase_if(graph.nodes, [](const Node &node) {
    return isCustom(node) && node.inputs.empty() &&
           llvm::all_of(node.outputs,
                        [](const Item &item) { return item.kind == Item::Kind::None; });
  });
  for (Node &node : graph.nodes) {
    node.callsHost = isCustom(node);
    llvm::for_each(node.bodies, findCustomOps);
  }
}

/// Such as `mylib::scale`, or with an overload `mylib::scale.vector`.
static std::string functionOf(const Node &node) {
  auto [library, name] = node.target.split('.');
  name.consume_back(".default");
  return (library + "::" + name).str();
}

/// The tensors that stand for one argument.
static std::vector<Expr> tensorsOf(const Argument &argument, const GraphFrame &frame,
                                   const std::string &device) {
  std::vector<Expr> values;
  auto addNumber = [&](const Expr &number, DType dtype) {
    values.push_back(aten::toCopy(number, dtype, device));
  };
  bool isVector = argument.isList;
  for (const Item &item : argument.items) {
    if (item.kind == Item::Kind::Tensor) {
      values.push_back(aten::to(frame.tensorOf(item), {}, device));
      isVector = false;
    } else if (item.isNumber() || item.kind == Item::Kind::Complex) {
      Expr number = frame.operandOf(item);
      addNumber(number, number.dtype());
    } else if (item.kind == Item::Kind::String && !argument.isList) {
      for (char byte : item.literal.string())
        addNumber(static_cast<std::uint8_t>(byte), DType::U8);
      isVector = true;
    } else if (item.kind != Item::Kind::None) {
      aten::unsupported("a custom op whose '", argument.name,
                        "' is not a tensor, a number, a string or a list");
    }
  }
  if (!isVector)
    return values;
  return {values.empty() ? aten::zeros({0}, argument.isList ? DType::I64 : DType::U8, device)
                         : aten::stack(values)};
}

std::vector<Value> importCustomOp(const Node &node, const GraphFrame &frame, Symbols &symbols) {
  auto isTensor = [&](const Item &item) {
    return item.kind == Item::Kind::Tensor && frame.graph().recorded(item);
  };
  if (node.outputs.empty() || !llvm::all_of(node.outputs, isTensor))
    aten::unsupported("a custom op that gives anything but tensors, such as one that only writes "
                      "to its arguments");
  std::string device = deviceOf(frame.graph().recorded(node.outputs[0])["device"]);

  aten::Scope &outer = aten::Scope::current();
  auto name = mlir::StringAttr::get(outer.builder().getContext(), functionOf(node));
  aten::Scope scope(outer.builder(), mlir::NameLoc::get(name, outer.location()), outer.state(),
                    device);
  std::vector<Expr> arguments;
  std::vector<aten::FunctionOperand> signature;
  for (const Argument &argument : node.inputs)
    for (const Expr &tensor : tensorsOf(argument, frame, device)) {
      signature.push_back({std::string(argument.name), tensor.dtype()});
      arguments.push_back(isComplex(tensor.dtype())
                              ? aten::viewAsReal(tensor)
                              : aten::castTo(tensor, storedDType(tensor.dtype())));
    }

  aten::Dims ranks;
  Shape sizes;
  for (const Item &output : node.outputs) {
    Json type = frame.graph().recorded(output);
    signature.push_back({"", dtypeOf(type["dtype"])});
    ranks.push_back(std::ssize(type["sizes"].elements()));
    for (Json size : type["sizes"].elements()) {
      std::optional<SymInt> known = symbols.tryValueOf(size);
      if (!known)
        aten::unsupported("a custom op whose result has a size that depends on data");
      sizes.push_back(*known);
    }
  }

  std::vector<Value> results;
  for (auto [stored, type] : llvm::zip(
           aten::primCall(arguments, name.str(), aten::printSignature(signature), ranks, sizes),
           llvm::drop_begin(signature, arguments.size())))
    results.emplace_back(isComplex(type.dtype) ? aten::viewAsComplex(stored)
                                               : aten::castTo(stored, type.dtype));
  return results;
}

} // namespace atenc::importer
