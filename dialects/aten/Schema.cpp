#include "dialects/aten/Schema.h"

#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/Inference.h"

using namespace mlir;

namespace atenc::aten {

#define ATEN_FAMILY(Family) std::span<const OpSchema> schemasOf##Family();
#include "dialects/aten/Families.inc"

static const llvm::StringMap<const OpSchema *> &schemasByName() {
  static const llvm::StringMap<const OpSchema *> byName = [] {
    llvm::StringMap<const OpSchema *> map;
    auto add = [&](std::span<const OpSchema> schemas) {
      for (const OpSchema &schema : schemas) {
        map[schema.name] = &schema;
        for (StringRef alias : schema.aliases)
          map.try_emplace(alias, &schema);
      }
    };
#define ATEN_FAMILY(Family) add(schemasOf##Family());
#include "dialects/aten/Families.inc"
    return map;
  }();
  return byName;
}

const OpSchema *findSchema(StringRef name) {
  if (const OpSchema *schema = schemasByName().lookup(name))
    return schema;
  StringRef stem = name.rsplit('.').first;
  if (const OpSchema *schema = schemasByName().lookup(stem))
    return schema;
  // A pointwise op of `prims` is ATen's without the promotion, unless it is defined apart.
  const OpSchema *twin =
      stem.consume_front("prims.") ? schemasByName().lookup("aten." + stem.str()) : nullptr;
  return twin && twin->isPointwise ? twin : nullptr;
}

const OpSchema *schemaOf(Operation *op) {
  return schemasByName().lookup(op->getName().getStringRef());
}

Arguments::Arguments(const OpSchema &schema, ValueRange operands, DictionaryAttr attributes)
    : schema_(&schema), attributes_(attributes) {
  auto count = [&](Parameter::Kind kind) -> size_t {
    return std::ranges::count(schema.parameters, kind, &Parameter::kind);
  };
  size_t singles = count(Parameter::Kind::Tensor);
  bool hasList = count(Parameter::Kind::Tensors) > 0;
  if (hasList ? operands.size() < singles : operands.size() != singles)
    refuse("expects ", singles, " operands, but has ", operands.size());
  for (const Parameter &parameter : schema.parameters) {
    if (!parameter.isOperand())
      continue;
    size_t length = parameter.kind == Parameter::Kind::Tensor ? 1 : operands.size() - singles;
    for (size_t i = 0; i < length; ++i) {
      Value value = operands[operands_.size()];
      if (!isa<TensorType, NumberType>(value.getType()) &&
          !(isa<NoneType>(value.getType()) &&
            (parameter.mayBeAbsent || parameter.placement == Placement::Host)))
        refuse("expects '", parameter.name.str(), "' to be a tensor or a number");
      operands_.emplace_back(value, parameter.name);
      parameters_.push_back(&parameter);
    }
  }
}

Expr Arguments::operand(StringRef name) const {
  return *std::ranges::find(operands_, name, &Expr::name);
}

std::vector<Expr> Arguments::operandList(StringRef name) const {
  std::vector<Expr> list;
  llvm::copy_if(operands_, std::back_inserter(list),
                [&](const Expr &operand) { return operand.name() == name; });
  return list;
}

LogicalResult verifyAgainstSchema(Operation *op) {
  return reportErrors(op, [&] {
    SmallVector<Type> inferred = infer(Arguments(op)).types(op->getContext());
    if (!llvm::equal(inferred, op->getResultTypes()))
      refuse("gives ", describe(inferred), ", but is declared to give ",
             describe(op->getResultTypes()));
  });
}

void collectEffects(Operation *op, SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  auto function = op->getParentOfType<func::FuncOp>();
  bool isFunctional = function && function->hasAttr(attr::functional);
  if (!isFunctional || schemaOf(op)->hasEffects || op->hasAttr("error"))
    effects.emplace_back(MemoryEffects::Write::get());
}

} // namespace atenc::aten
