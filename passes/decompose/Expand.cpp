#include "passes/decompose/Expand.h"

#include "passes/decompose/Formula.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace atenc::aten {

#define ATEN_FAMILY(Family) void add##Family##Formulas(FormulaTable &table);
#include "dialects/aten/Families.inc"

namespace {

thread_local const Inference *expanding = nullptr;

const FormulaTable &formulas() {
  static const FormulaTable table = [] {
    FormulaTable all;
#define ATEN_FAMILY(Family) add##Family##Formulas(all);
#include "dialects/aten/Families.inc"
    return all;
  }();
  return table;
}

void promoteOperands(Arguments &arguments, const Inference &result) {
  if (!arguments.schema().promotesOperands || !result.commonDType)
    return;
  for (Expr &operand : arguments.operands())
    if (operand && llvm::is_contained(result.promoted, operand.name()))
      operand = Expr(widen(castTo(operand, *result.commonDType)).value(), operand.name());
}

/// `unsqueeze_` and its kin refuse an input or a weight. But if their operand is one by now, then
/// it has only taken the place of a copy.
void hideInputFromReshape(Operation *op, FunctionState &state) {
  if (!schemaOf(op)->isView ||
      !op->getName().getStringRef().split('.').second.split('.').first.ends_with("_"))
    return;
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state);
  op->setOperand(0, alias(Expr(op->getOperand(0))).value());
}

} // namespace

const Inference &inferred() { return *expanding; }

bool expandOnce(Operation *op, FunctionState &state) {
  hideInputFromReshape(op, state);
  Arguments arguments(op);
  const Inference result = infer(arguments);
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state,
              result.device.empty() ? hostDevice.str() : result.device);

  // A requirement on a size that the op itself defines can only be checked after it.
  auto guardRequirements = [&](bool onOwnSymbols) {
    for (const Requirement &requirement : result.requirements)
      if (onOwnSymbols == llvm::any_of(result.symbols, [&](const SymInt &symbol) {
            return requirement.condition.dependsOn(symbol.str());
          }))
        scope.guard(requirement);
  };
  guardRequirements(/*onOwnSymbols=*/false);

  auto formula = formulas().lookup(arguments.schema().name);
  if (!formula)
    return false;
  llvm::SaveAndRestore<const Inference *> active(expanding, &result);
  scope.reuseSymbols(result.symbols);
  promoteOperands(arguments, result);
  std::vector<Expr> values = formula(arguments);
  if (!values.empty() && !values.front())
    return false;
  guardRequirements(/*onOwnSymbols=*/true);

  for (auto [old, value, meta] : llvm::zip_equal(op->getResults(), values, result.all))
    old.replaceAllUsesWith(conformTo(value, meta).value());
  op->erase();
  return true;
}

} // namespace atenc::aten
