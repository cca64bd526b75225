#include "passes/formulas/Expand.h"

#include "passes/formulas/Formula.h"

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

} // namespace

const Inference &inferred() { return *expanding; }

void guardOperands(Operation *op, FunctionState &state) {
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state);
  for (const Requirement &requirement : infer(Arguments(op)).requirements)
    scope.guard(requirement);
}

Expr asResult(const Expr &value, std::size_t result) {
  return reshapeTo(value, inferred().all[result].shape);
}

std::optional<Block::iterator> expandOnce(Operation *op, FunctionState &state) {
  Arguments arguments(op);
  const Inference result = infer(arguments);
  OpBuilder builder(op);
  Operation *previous = op->getPrevNode();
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
    return std::nullopt;
  llvm::SaveAndRestore<const Inference *> active(expanding, &result);
  scope.reuseSymbols(result.symbols);
  promoteOperands(arguments, result);
  std::vector<Expr> values = formula(arguments);
  if (!values.empty() && !values.front())
    return std::nullopt;
  guardRequirements(/*onOwnSymbols=*/true);

  for (auto [old, value, meta] : llvm::zip_equal(op->getResults(), values, result.all))
    old.replaceAllUsesWith(conformTo(value, meta).value());
  op->erase();
  return previous ? std::next(previous->getIterator()) : builder.getInsertionBlock()->begin();
}

void expandFully(Block::iterator first, Block::iterator last, FunctionState &state) {
  while (first != last)
    if (Operation *op = &*first++; schemaOf(op))
      first = expandOnce(op, state).value_or(first);
}

} // namespace atenc::aten
