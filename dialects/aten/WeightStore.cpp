#include "dialects/aten/WeightStore.h"

#include "dialects/aten/ops/Primitives.h"

#include "mlir/IR/DialectInterface.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// An interface is how MLIR lets a dialect hold state for one context.
struct WeightSlot : DialectInterface::Base<WeightSlot> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(WeightSlot)
  explicit WeightSlot(Dialect *dialect) : Base(dialect) {}

  Weights *weights = nullptr;
};

WeightSlot *findSlot(MLIRContext *context) {
  auto *dialect = context->getLoadedDialect<AtenDialect>();
  return dialect ? dialect->getRegisteredInterface<WeightSlot>() : nullptr;
}

WeightSlot &slotIn(MLIRContext *context) {
  WeightSlot *slot = findSlot(context);
  return slot ? *slot : context->getOrLoadDialect<AtenDialect>()->addInterface<WeightSlot>();
}

} // namespace

WeightStore::WeightStore(MLIRContext *context, Weights &weights)
    : current_(slotIn(context).weights), outer_(std::exchange(current_, &weights)) {}

Weights *WeightStore::in(MLIRContext *context) {
  WeightSlot *slot = findSlot(context);
  return slot ? slot->weights : nullptr;
}

bool isWrittenHere(Operation *weight) {
  return llvm::any_of(weight->getUses(), [](OpOperand &use) {
    return isa<CopyInPlaceOp>(use.getOwner()) && use.getOperandNumber() == 0;
  });
}

const Tensor *constantDataOf(Value value) {
  auto weight = value.getDefiningOp<WeightOp>();
  const Weights *weights = WeightStore::in(value.getContext());
  if (!weight || !weights || weight->hasAttr(attr::state) || weight->hasAttr(attr::blank) ||
      isWrittenHere(weight))
    return nullptr;
  auto found = weights->find(weight.getKey());
  return found == weights->end() ? nullptr : &found->second;
}

bool isNamedByExport(StringRef key) {
  StringRef last = key.substr(key.find_last_of("./") + 1);
  return last.starts_with("lifted_tensor_") || last.starts_with("_tensor_constant");
}

void dropUnusedWeights(Operation *root, Weights &weights) {
  llvm::StringSet<> used;
  root->walk([&](WeightOp op) { used.insert(op.getKey()); });
  std::erase_if(weights, [&](const auto &weight) { return !used.contains(weight.first); });
}

} // namespace atenc::aten
