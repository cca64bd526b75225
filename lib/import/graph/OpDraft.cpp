#include "lib/import/graph/OpDraft.h"

#include "dialects/aten/ops/Primitives.h"

using llvm::StringRef;

namespace atenc::importer {

std::optional<DType> OpDraft::dtype() const {
  for (auto [name, value] : attributes)
    if (name == "dtype")
      return aten::decode<DType>(value);
  return std::nullopt;
}

void OpDraft::setDType(DType dtype) {
  attributes.emplace_back("dtype",
                          aten::encode(aten::Scope::current().builder().getContext(), dtype));
}

void OpDraft::cast(std::size_t operand, DType dtype) {
  aten::Expr &old = operands[operand];
  old = aten::Expr(aten::toCopy(old, dtype).value(), old.name());
}

aten::Inference OpDraft::infer() const {
  aten::Scope &scope = aten::Scope::current();
  mlir::MLIRContext *context = scope.builder().getContext();
  mlir::Block standIns;
  for (const aten::Expr &operand : operands)
    standIns.addArgument(operand ? operand.value().getType() : aten::NoneType::get(context),
                         scope.location());
  mlir::NamedAttrList named;
  for (auto [name, value] : attributes)
    named.append(name, value);
  return aten::infer({schema, standIns.getArguments(), named.getDictionary(context)},
                     [&] { return scope.state().newSymbol(); });
}

bool isFactory(const aten::OpSchema &schema) {
  auto has = [&](StringRef name) {
    return llvm::any_of(schema.parameters, [&](const auto &each) { return each.name == name; });
  };
  return has("dtype") && has("device") && !has("self");
}

} // namespace atenc::importer
