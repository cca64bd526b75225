#include "dialects/kernel/analysis/Buffers.h"

#include "dialects/aten/ops/Primitives.h"
#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::kernel {

Operation *lastUseOf(Value value) {
  Operation *last = value.getDefiningOp();
  for (Operation *user : value.getUsers()) {
    auto call = dyn_cast<CallOp>(user);
    Operation *end = call && call.getInto() == value ? lastUseOf(call) : user;
    if (auto undo = user->getParentOfType<OnFailureOp>())
      end = undo->getBlock()->getTerminator();
    end = last->getBlock()->findAncestorOpInBlock(*end);
    if (last->isBeforeInBlock(end))
      last = end;
  }
  return last;
}

Shape lateSymbolsOf(Operation *function) {
  Shape late;
  function->walk([&](Operation *op) {
    if (auto bind = dyn_cast<aten::PrimBindOp>(op))
      late.push_back(bind.getSymbol());
    if (Attribute symbols = op->getAttr(aten::attr::symbols))
      llvm::append_range(late, aten::decode<Shape>(symbols));
  });
  return late;
}

static std::string offsetNameOf(OpResult result) {
  if (auto call = dyn_cast<CallOp>(result.getOwner()))
    return call.getOffsetAttrName().str();
  return concat("kernel.offset_", result.getResultNumber());
}

std::optional<SymInt> arenaOffsetOf(OpResult result) {
  return aten::decode<std::optional<SymInt>>(result.getOwner()->getAttr(offsetNameOf(result)));
}

void setArenaOffset(OpResult result, const SymInt &offset) {
  result.getOwner()->setAttr(offsetNameOf(result), aten::encode(result.getContext(), offset));
}

} // namespace atenc::kernel
