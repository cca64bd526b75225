#include "lib/import/graph/Factors.h"

#include "dialects/aten/ops/Primitives.h"

using llvm::StringRef;

namespace atenc::importer {
namespace {

using aten::Expr;

struct Row {
  StringRef op, parameter, operand;
};

constexpr std::array<Row, 9> table{{
    {"aten.add", "alpha", "other"},
    {"aten.sub", "alpha", "other"},
    {"aten.rsub", "alpha", "self"},
    {"aten.addcmul", "value", "tensor1"},
    {"aten.addcdiv", "value", "tensor1"},
    {"aten.addmm", "alpha", "mat1"},
    {"aten.baddbmm", "alpha", "batch1"},
    {"aten.scaled_dot_product_attention", "scale", "query"},
    {"aten._scaled_dot_product_flash_attention_for_cpu", "scale", "query"},
}};

Expr convert(const Expr &value, DType dtype) {
  return value.dtype() == dtype && !value.isNumber() ? value : aten::toCopy(value, dtype);
}

} // namespace

std::optional<Factor> Factor::of(const Node &node, const aten::OpSchema &schema,
                                 const GraphFrame &frame) {
  const auto *row =
      std::ranges::find(table, schema.isInPlace() ? schema.functionalForm : schema.name, &Row::op);
  const Argument *argument = row == table.end() ? nullptr : node.find(row->parameter);
  if (!argument || !argument->is(Item::Kind::Float))
    return std::nullopt;
  Number number = frame.numberOf(argument->items.front());
  std::optional<DType> dtype = frame.graph().recordedDType(node);
  if (number.scalar() || !dtype || !isFloat(*dtype))
    return std::nullopt;
  return Factor{row->parameter, row->operand, number.operand(), *dtype};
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
