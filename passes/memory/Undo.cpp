#include "passes/memory/Undo.h"

#include "dialects/aten/Expr.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using atenc::kernel::CallOp;

namespace atenc {
namespace {

/// A copy of a scatter's loops and index arithmetic, with one more input and no checks.
class Revisit {
public:
  /// The new `input` is the scatter's destination if `into` is null, and otherwise the old
  /// elements.
  Revisit(OpBuilder &builder, CallOp scatter, Type resultType, Value input, Value into)
      : builder_(scatter.getLoc(), builder.getContext()) {
    SmallVector<Value> inputs(scatter.getInputs());
    inputs.push_back(input);
    call_ = CallOp::create(builder, scatter.getLoc(), resultType, inputs, into, scatter.getDomain(),
                           /*ordered=*/static_cast<bool>(into), nullptr, nullptr);
    IRMapping copies;
    scatter.getRegion().cloneInto(&call_.getRegion(), copies);
    auto type = cast<kernel::BufferType>(scatter.getOutputBuffer().getType());
    saved_ = call_.getBody()->insertArgument(
        into ? inputs.size() - 1 : inputs.size(),
        kernel::BufferType::get(builder.getContext(), type.getElementType(),
                                kernel::volumeOf(scatter.getDomain())),
        scatter.getLoc());
    for (kernel::CheckOp check : kernel::checksOf(call_))
      check.erase();
    store_ = *call_.getOps<kernel::StoreOp>().begin();
    builder_.setInsertionPoint(store_);
    turn_ = kernel::IndexOp::create(builder_, kernel::positionIn(call_.getDomain()),
                                    builder_.getArrayAttr({}), ValueRange());
  }

  CallOp save() {
    Value old = kernel::LoadOp::create(builder_, store_.getBuffer(), store_.getIndex(),
                                       store_.getPredicate());
    kernel::StoreOp::create(builder_, old, saved_, turn_, nullptr);
    store_.erase();
    return finish();
  }

  CallOp restore() {
    store_.getValueMutable().set(kernel::LoadOp::create(builder_, saved_, turn_, nullptr));
    return finish();
  }

private:
  CallOp finish() {
    IRRewriter rewriter(call_.getContext());
    (void)runRegionDCE(rewriter, call_.getRegion());
    kernel::dropUnusedInputs(call_);
    return call_;
  }

  ImplicitLocOpBuilder builder_;
  CallOp call_;
  kernel::StoreOp store_;
  /// The buffer of old elements, which has one for each point, and this point's position in it.
  Value saved_, turn_;
};

} // namespace

SmallVector<Value> inputsThatSteer(CallOp scatter) {
  kernel::StoreOp store = *scatter.getOps<kernel::StoreOp>().begin();
  llvm::SetVector<Value> reached;
  reached.insert(store.getIndex());
  if (store.getPredicate())
    reached.insert(store.getPredicate());
  SmallVector<Value> inputs;
  for (size_t next = 0; next < reached.size(); ++next) {
    if (Operation *op = reached[next].getDefiningOp())
      reached.insert_range(op->getOperands());
    else
      inputs.push_back(scatter->getOperand(cast<BlockArgument>(reached[next]).getArgNumber()));
  }
  return inputs;
}

void addUndo(CallOp scatter) {
  Value memory = scatter.getInto();
  aten::Meta meta = aten::Expr(memory).meta();
  meta.shape = {kernel::volumeOf(scatter.getDomain())};
  OpBuilder builder(scatter);
  Value saved = Revisit(builder, scatter, meta.type(scatter.getContext()), memory, nullptr).save();
  auto undo = kernel::OnFailureOp::create(builder, scatter.getLoc());
  builder.createBlock(&undo.getRegion());
  Revisit(builder, scatter, memory.getType(), saved, memory).restore();
  kernel::YieldOp::create(builder, scatter.getLoc());
}

} // namespace atenc
