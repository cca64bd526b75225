#include "dialects/kernel/analysis/Dependence.h"

using namespace mlir;

namespace atenc::kernel {

Dependence::Dependence(CallOp call) {
  for (Operation &op : *call.getBody())
    visit(&op, call.getOutputBuffer());
}

void Dependence::visit(Operation *op, Value output) {
  llvm::StringSet<> loops;
  bool always = isa<ScanOp, ContractOp>(op) || llvm::is_contained(op->getOperands(), output);
  auto inherit = [&](Operation *source) {
    loops.insert_range(loops_.at(source).keys());
    always |= always_.contains(source);
  };
  for (Value operand : op->getOperands())
    if (Operation *source = operand.getDefiningOp())
      inherit(source);
  if (auto index = dyn_cast<IndexOp>(op))
    for (const SymInt &symbol : index.getExpression().symbols())
      loops.insert(symbol.atom()->name);
  if (auto sweep = dyn_cast<SweepOp>(op)) {
    for (Operation &nested : *sweep.getBody()) {
      visit(&nested, output);
      inherit(&nested);
    }
    // Order dependence between a sweep's iterations does not extend to the sweep's result.
    always = false;
    for (const Loop &loop : sweep.getLoops())
      loops.erase(loop.name);
    for (const Loop &loop : sweep->getParentOfType<CallOp>().getDomain())
      loops.insert(loop.name);
  }
  if (always)
    always_.insert(op);
  loops_[op] = std::move(loops);
}

std::optional<SymInt> Dependence::strideOf(const Access &access, StringRef loop) const {
  return access.strideOf(
      loop, [&](Value data) { return data.getDefiningOp() && varies(data.getDefiningOp(), loop); });
}

bool isCostly(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::CopySignOp, math::FloorOp, math::CeilOp, math::TruncOp,
              math::RoundEvenOp>(op);
}

} // namespace atenc::kernel
