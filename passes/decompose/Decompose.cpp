#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/decompose/Passes.h"
#include "passes/formulas/Expand.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

namespace atenc {
#define GEN_PASS_DEF_DECOMPOSE
#include "passes/decompose/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

struct Settings {
  bool isFunctional;
  ArrayRef<std::string> routines;
};

std::optional<Block::iterator> decomposeOp(Operation *op, FunctionState &state, Settings settings) {
  if (schemaOf(op)->isInPlace() && !settings.isFunctional)
    refuse("writes in place, so --aten-functionalize must run first");
  if (auto assertion = dyn_cast<AssertScalarOp>(op))
    state.needsGuard(op->getBlock(), assertion.getSelf());
  if (settings.routines.empty() || !llvm::is_contained(settings.routines, routineOf(op)))
    return expandOnce(op, state);
  guardOperands(op, state);
  return std::nullopt;
}

LogicalResult decomposeBlock(Block &block, FunctionState &state, Settings settings) {
  for (auto next = block.begin(); next != block.end();) {
    Operation *op = &*next++;
    for (Region &region : op->getRegions())
      for (Block &nested : region)
        if (failed(decomposeBlock(nested, state, settings)))
          return failure();
    if (!schemaOf(op))
      continue;
    if (failed(reportErrors(op, [&] { next = decomposeOp(op, state, settings).value_or(next); })))
      return failure();
  }
  return success();
}

struct DecomposePass : impl::DecomposeBase<DecomposePass> {
  using DecomposeBase::DecomposeBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    FunctionState state(function);
    for (Block &block : function.getBody())
      if (failed(decomposeBlock(block, state, {function->hasAttr(attr::functional), *routines})))
        return signalPassFailure();
    function->setAttr(attr::functional, UnitAttr::get(&getContext()));

    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, function.getBody());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), function);
  }
};

} // namespace
} // namespace atenc::aten
