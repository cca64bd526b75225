#include "lib/import/graph/GraphFrame.h"

#include "lib/import/Errors.h"

namespace atenc::importer {

void GraphFrame::define(const Item &item, Value value) {
  if (!item.name.empty())
    values_.insert_or_assign(item.name, std::move(value));
}

Value GraphFrame::valueOf(const Item &item) const {
  if (!item.name.empty() || item.kind == Item::Kind::Tensor) {
    auto found = values_.find(item.name);
    if (found == values_.end())
      damaged("the value '", item.name, "' is used before it is defined");
    return found->second;
  }
  switch (item.kind) {
  case Item::Kind::Bool:
    return Number::ofBool(item.literal.boolean());
  case Item::Kind::Int:
    return Number::ofInt(item.literal.integer());
  case Item::Kind::Float:
    return Number::ofFloat(item.literal.real());
  default:
    return {};
  }
}

aten::Expr GraphFrame::tensorOf(const Item &item) const {
  Value value = valueOf(item);
  if (!std::holds_alternative<aten::Expr>(value))
    damaged("expects a tensor, but '", item.name, "' is not one");
  return std::get<aten::Expr>(value);
}

Number GraphFrame::numberOf(const Item &item) const {
  Value value = valueOf(item);
  if (!std::holds_alternative<Number>(value))
    damaged("expects a number, but '", item.name, "' is not one");
  return std::get<Number>(std::move(value));
}

aten::Scalar GraphFrame::complexOf(const Item &item) {
  return aten::Scalar(std::complex(item.literal["real"].real(), item.literal["imag"].real()));
}

aten::Expr GraphFrame::operandOf(const Item &item) const {
  if (item.kind == Item::Kind::Complex)
    return complexOf(item);
  Value value = valueOf(item);
  if (const Number *number = std::get_if<Number>(&value))
    return number->operand();
  return std::holds_alternative<aten::Expr>(value) ? std::get<aten::Expr>(value) : aten::Expr();
}

} // namespace atenc::importer
