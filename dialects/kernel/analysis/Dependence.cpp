#include "dialects/kernel/analysis/Dependence.h"

using namespace mlir;

namespace atenc::lowering {

Dependence::Dependence(kernel::CallOp call) {
  for (Operation &op : *call.getBody())
    visit(&op, call.getOutputBuffer());
}

void Dependence::visit(Operation *op, Value output) {
  llvm::StringSet<> loops;
  bool always =
      isa<kernel::ScanOp, kernel::ContractOp>(op) || llvm::is_contained(op->getOperands(), output);
  auto inherit = [&](Operation *source) {
    loops.insert_range(loops_.at(source).keys());
    always |= always_.contains(source);
  };
  for (Value operand : op->getOperands())
    if (Operation *source = operand.getDefiningOp())
      inherit(source);
  if (auto index = dyn_cast<kernel::IndexOp>(op))
    for (const SymInt &symbol : index.getExpression().symbols())
      loops.insert(symbol.atom()->name);
  if (auto sweep = dyn_cast<kernel::SweepOp>(op)) {
    for (Operation &nested : *sweep.getBody()) {
      visit(&nested, output);
      inherit(&nested);
    }
    // Whatever order its steps depend on is over when it ends.
    always = false;
    for (const kernel::Loop &loop : sweep.getLoops())
      loops.erase(loop.name);
    for (const kernel::Loop &loop : sweep->getParentOfType<kernel::CallOp>().getDomain())
      loops.insert(loop.name);
  }
  if (always)
    always_.insert(op);
  loops_[op] = std::move(loops);
}

std::optional<SymInt> Dependence::strideOf(Value index, StringRef loop) const {
  Operation *op = index.getDefiningOp();
  if (!varies(op, loop))
    return 0;
  auto expression = dyn_cast<kernel::IndexOp>(op);
  if (!expression || llvm::any_of(expression.getValues(),
                                  [&](Value data) { return varies(data.getDefiningOp(), loop); }))
    return std::nullopt;
  return expression.getExpression().strideOf(loop);
}

bool isCostly(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::CopySignOp, math::FloorOp, math::CeilOp, math::TruncOp,
              math::RoundEvenOp>(op);
}

} // namespace atenc::lowering
