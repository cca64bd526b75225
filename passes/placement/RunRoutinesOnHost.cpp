#include "dialects/aten/Builders.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/Warnings.h"
#include "passes/placement/Passes.h"
#include "passes/placement/Placement.h"

namespace atenc {
#define GEN_PASS_DEF_RUNROUTINESONHOST
#include "passes/placement/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

void moveToHost(Operation *op, const std::string &device, FunctionState &state) {
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state);
  for (OpOperand &operand : op->getOpOperands()) {
    // What one routine gives to the next stays on the host.
    Operation *producer = operand.get().getDefiningOp();
    Expr source = producer && roleOf(producer) == Role::Host &&
                          producer->getName().getStringRef() == "aten._to_copy"
                      ? producer->getOperand(0)
                      : nullptr;
    bool isThere =
        source && source.device() == hostDevice && source.dtype() == Expr(operand.get()).dtype();
    operand.set((isThere ? source : toCopy(operand.get(), {}, hostDevice.str())).value());
  }
  inferAgain(op);
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    if (result.use_empty())
      continue;
    Value copy = toCopy(result, {}, device).value();
    result.replaceAllUsesExcept(copy, copy.getDefiningOp());
  }
}

struct RunRoutinesOnHostPass : impl::RunRoutinesOnHostBase<RunRoutinesOnHostPass> {
  using RunRoutinesOnHostBase::RunRoutinesOnHostBase;

  void runOnOperation() override {
    FunctionState state(getOperation());
    llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>> moved;
    std::string device;
    auto visit = [&](Operation *op) {
      StringRef routine = routineOf(op);
      if (routine.empty() || llvm::is_contained(routines, routine) ||
          Expr(op->getResult(0)).device() == hostDevice)
        return;
      device = Expr(op->getResult(0)).device();
      moved.insert(nameWithSource(op));
      moveToHost(op, device, state);
    };
    if (failed(forEachOp(getOperation(), visit)))
      return signalPassFailure();
    if (!moved.empty())
      emitWarning(getOperation().getLoc())
          << device
          << " has no routine for these ops, so they run on the host: " << llvm::join(moved, ", ");
  }
};

} // namespace
} // namespace atenc::aten
