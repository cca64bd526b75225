#include "lib/import/graph/Factors.h"

#include "dialects/aten/ops/Primitives.h"

namespace atenc::importer {
namespace {

using aten::Expr;

Expr convert(const Expr &value, DType dtype) {
  return value.dtype() == dtype && !value.isNumber() ? value : aten::toCopy(value, dtype);
}

} // namespace

std::optional<Factor> Factor::of(const Node &node, const aten::OpSchema &schema,
                                 const GraphFrame &frame) {
  auto [parameter, operand] =
      (schema.isInPlace() ? *aten::findSchema(schema.functionalForm) : schema).factor;
  const Argument *argument = parameter.empty() ? nullptr : node.find(parameter);
  if (!argument || !argument->is(Item::Kind::Float))
    return std::nullopt;
  Number number = frame.numberOf(argument->items.front());
  std::optional<DType> dtype = frame.graph().recordedDType(node);
  if (number.scalar() || !dtype || !isFloat(*dtype))
    return std::nullopt;
  return Factor{parameter, operand, number.operand(), *dtype};
}

void Factor::scale(const aten::OpSchema &schema, llvm::MutableArrayRef<Expr> operands) const {
  DType wide = resultDType == DType::F64 ? DType::F64 : DType::F32;
  for (Expr &each : operands.drop_front(schema.isInPlace() ? 1 : 0)) {
    if (each && each.name() == operand)
      each = Expr(aten::Scope::current()
                      .build(*aten::findSchema("aten.mul"), {convert(each, wide), value}, {})
                      ->getResult(0));
    else if (each && !each.isNumber() && isFloat(each.dtype()))
      each = convert(each, wide);
  }
}

Expr Factor::narrow(const Expr &result) const { return convert(result, resultDType); }

} // namespace atenc::importer
