#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Attention.h"
#include "passes/decompose/CachedAttention.h"
#include "passes/decompose/NmsCount.h"
#include "passes/decompose/Passes.h"
#include "passes/decompose/SliceUpdates.h"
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

/// Whether arithmetic and views make `weight` of bytes.
bool widensCodes(Value weight) {
  llvm::SetVector<Value> sources;
  sources.insert(weight);
  for (size_t next = 0; next < sources.size(); ++next) {
    if (Expr source(sources[next]);
        source && llvm::is_contained({DType::I8, DType::U8}, source.dtype()))
      return true;
    if (Operation *op = sources[next].getDefiningOp();
        op && llvm::is_contained({Role::View, Role::Pointwise, Role::Gather}, roleOf(op)))
      sources.insert_range(op->getOperands());
  }
  return false;
}

class Decomposer {
public:
  /// Ops that one of `routines` can compute stay whole.
  Decomposer(func::FuncOp function, ArrayRef<std::string> routines, int64_t maxAttentionRowBytes)
      : isFunctional_(function->hasAttr(attr::functional)), routines_(routines),
        maxAttentionRowBytes_(maxAttentionRowBytes), state_(function), memory_(function),
        sliceUpdates_(function, memory_, state_), attention_(memory_, state_) {}

  LogicalResult decompose(Block &block) {
    for (auto next = block.begin(); next != block.end();) {
      Operation *op = &*next++;
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          if (failed(decompose(nested)))
            return failure();
      if (schemaOf(op) && failed(reportErrors(op, [&] { next = decompose(op).value_or(next); })))
        return failure();
    }
    return success();
  }

private:
  bool staysWhole(Operation *op) const {
    StringRef routine = routineOf(op);
    if (!llvm::is_contained(routines_, routine))
      return false;
    // A quantised convolution becomes a matmul, which can read its codes.
    if (routine == "convolution")
      return !widensCodes(op->getOperand(1));
    if (!routine.ends_with("attention") || !maxAttentionRowBytes_)
      return true;
    AttentionOperands operands(op);
    return llvm::all_of(std::array{operands.key, operands.value}, [&](const Expr &rows) {
      return rows.size(-1).isConstant() &&
             rows.size(-1).offset() * bytesOf(rows.dtype()) <= maxAttentionRowBytes_;
    });
  }

  /// Returns the first op of a formula that may need decomposing in turn.
  std::optional<Block::iterator> decompose(Operation *op) {
    if (schemaOf(op)->isInPlace() && !isFunctional_)
      refuse("writes in place, so --aten-functionalize must run first");
    if (auto assertion = dyn_cast<AssertScalarOp>(op))
      state_.needsGuard(op->getBlock(), assertion.getSelf());
    explainNmsCount(op);
    if (staysWhole(op)) {
      guardOperands(op, state_);
      return std::nullopt;
    }
    if (sliceUpdates_.scatter(op) || attention_.trim(op))
      return std::nullopt;
    return expandOnce(op, state_);
  }

  bool isFunctional_;
  ArrayRef<std::string> routines_;
  int64_t maxAttentionRowBytes_;
  FunctionState state_;
  UpdatedMemory memory_;
  SliceUpdates sliceUpdates_;
  CachedAttention attention_;
};

struct DecomposePass : impl::DecomposeBase<DecomposePass> {
  using DecomposeBase::DecomposeBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Decomposer decomposer(function, *routines, maxAttentionRowBytes);
    for (Block &block : function.getBody())
      if (failed(decomposer.decompose(block)))
        return signalPassFailure();
    function->setAttr(attr::functional, UnitAttr::get(&getContext()));

    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, function.getBody());
    eliminateCommonSubExpressions(rewriter, getAnalysis<DominanceInfo>(), function);
  }
};

} // namespace
} // namespace atenc::aten
