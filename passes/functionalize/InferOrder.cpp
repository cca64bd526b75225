#include "passes/functionalize/InferOrder.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/InferOrderAttr.h"
#include "dialects/aten/Schema.h"
#include "passes/functionalize/EagerOrder.h"

using namespace mlir;

namespace atenc::aten {

static Dims exampleValues(const Shape &values) {
  auto examples = llvm::map_range(values, exampleValue);
  return {examples.begin(), examples.end()};
}

std::optional<Dims> inferOrder(OpResult result, function_ref<const Layout *(Value)> layoutOf) {
  Operation *op = result.getOwner();
  if (!schemaOf(op) || op->hasAttr(attr::fixedOrder) || Expr(result).device() != hostDevice)
    return std::nullopt;
  Arguments arguments(op);
  CallExample call;
  llvm::StringMap<int64_t> counts;
  for (auto [index, operand] : llvm::enumerate(arguments.operands())) {
    StringRef name = arguments.parameterOf(index).name;
    int64_t position = counts[name]++;
    if (!operand || operand.isNumber())
      continue;
    const Layout *layout = layoutOf(operand.value());
    if (!layout)
      return std::nullopt;
    call.operands.push_back({name.str(), exampleValues(layout->shape),
                             exampleValues(layout->strides), concat(operand.dtype()), position});
  }
  for (NamedAttribute attribute : op->getAttrs()) {
    std::string name = attribute.getName().str();
    if (auto list = Codec<Shape>::read(attribute.getValue()))
      call.integers[name] = exampleValues(*list);
    else if (auto integer = Codec<SymInt>::read(attribute.getValue()))
      call.integers[name] = {exampleValue(*integer)};
    else if (auto text = Codec<std::string>::read(attribute.getValue()))
      call.strings[name] = *text;
  }
  return eagerOrder(schemaOf(op)->name, call, exampleValues(Expr(result).shape()));
}

} // namespace atenc::aten
