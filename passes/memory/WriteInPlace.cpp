// Fusion gives every scatter a fresh copy to write into, and ends a function with a copy into each
// input and buffer that it mutates. This pass removes those copies where nothing can tell.

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/Kernel.h"
#include "passes/memory/Passes.h"
#include "passes/memory/Undo.h"

namespace atenc {
#define GEN_PASS_DEF_WRITEINPLACE
#include "passes/memory/Passes.h.inc"
} // namespace atenc

using namespace mlir;
using atenc::kernel::CallOp;

namespace atenc {
namespace {

/// A smaller tensor is quicker to copy than to keep an undo for.
constexpr int64_t minElementsForUndo = 1024;

/// The tensor whose whole memory `call` copies, byte for byte; null if it does anything else.
Value sourceOfCopy(CallOp call) {
  if (!call || call.getInputs().size() != 1 || call.getOrdered() ||
      !llvm::hasSingleElement(call.getOps<kernel::StoreOp>()) ||
      call.getBody()->getOperations().size() != 3)
    return nullptr;
  kernel::StoreOp store = *call.getOps<kernel::StoreOp>().begin();
  auto load = store.getValue().getDefiningOp<kernel::LoadOp>();
  Value source = call.getInputs().front();
  bool copies = load && load.getIndex() == store.getIndex() &&
                load.getBuffer().getType() == store.getBuffer().getType() &&
                store.getBuffer().getType().getExtent() == kernel::volumeOf(call.getDomain()) &&
                isa<aten::TensorType>(source.getType()) &&
                kernel::deviceOf(source) == kernel::deviceOf(call);
  return copies ? source : nullptr;
}

/// Whether the user's result, or the function's, may be the operand's own memory.
bool passesMemoryOn(Operation *user) {
  return isa<func::ReturnOp, aten::YieldOp, aten::WhileLoopOp>(user);
}

/// Whether the function made the value's memory, and reaches it through no other live value.
bool isOwned(Value value) {
  if (isa_and_present<CallOp, kernel::LibraryCallOp>(value.getDefiningOp()))
    return true;
  auto carried = dyn_cast<BlockArgument>(value);
  auto loop = carried ? dyn_cast<aten::WhileLoopOp>(carried.getOwner()->getParentOp()) : nullptr;
  if (!loop || carried.getParentRegion() != &loop.getBody())
    return false;
  auto isMadeFor = [&](Operation *user) {
    Value given = user->getOperand(carried.getArgNumber());
    return given.getDefiningOp<CallOp>() && given.hasOneUse() &&
           given.getParentBlock() == user->getBlock();
  };
  return isMadeFor(loop) && isMadeFor(carried.getOwner()->getTerminator());
}

/// Whether nothing uses `old` from `scatter` on, except for `lastWrite` as its destination.
bool diesAt(Value old, CallOp scatter, CallOp lastWrite = nullptr) {
  return old.getParentBlock() == scatter->getBlock() &&
         llvm::all_of(old.getUsers(), [&](Operation *user) {
           auto call = dyn_cast<CallOp>(user);
           if (call && call.getInto() == old)
             return call == lastWrite;
           return !passesMemoryOn(user) &&
                  scatter->getBlock()->findAncestorOpInBlock(*user)->isBeforeInBlock(scatter);
         });
}

/// `first`, and each scatter that writes into the result of the one before.
SmallVector<CallOp> seriesFrom(CallOp first) {
  SmallVector<CallOp> series{first};
  for (size_t next = 0; next < series.size(); ++next)
    for (Operation *user : series[next]->getUsers())
      if (auto call = dyn_cast<CallOp>(user); call && call.getInto() == series[next].getResult())
        series.push_back(call);
  return series;
}

/// Makes `scatter` write into `old` in place of its copy. Returns false if a user needs the result
/// to keep a shape that `old` lacks; a kernel sees only flat buffers.
bool redirect(CallOp scatter, Value old) {
  SmallVector<CallOp> series = seriesFrom(scatter);
  auto keepsShape = [](CallOp each) {
    return !llvm::all_of(each->getUsers(), [](Operation *user) {
      auto routine = dyn_cast<kernel::LibraryCallOp>(user);
      return isa<CallOp>(user) || (routine && isa<kernel::AttentionAttr>(routine.getRoutine()));
    });
  };
  if (old.getType() != scatter.getType() && llvm::any_of(series, keepsShape))
    return false;
  for (CallOp each : series)
    each.getResult().setType(old.getType());
  Operation *copy = scatter.getInto().getDefiningOp();
  scatter.getIntoMutable().assign(old);
  copy->erase();
  return true;
}

/// The tensor that the scatter's destination is a fresh copy of, or null.
Value copiedFor(CallOp scatter) {
  auto copy = scatter.getInto().getDefiningOp<CallOp>();
  return copy && !copy.getInto() && copy->hasOneUse() ? sourceOfCopy(copy) : nullptr;
}

bool canBeUndone(CallOp scatter) {
  if (scatter.getOps<kernel::StoreOp>().empty())
    return false;
  int64_t elements = kernel::typicalValue(aten::Expr(scatter.getResult()).numel());
  // An undo finds the places again, so what names them must last. Inputs and buffers do, since
  // later writes to them are undone first.
  return elements >= minElementsForUndo &&
         kernel::volumeOf(scatter.getDomain()).range().min <= elements / 2 &&
         llvm::none_of(inputsThatSteer(scatter),
                       [](Value input) { return isOwned(input) && kernel::isWritten(input); });
}

/// `write` is the function's last write to an input or a buffer. If it copies back what scatters
/// have made of that tensor, they write there themselves.
void updateDirectly(CallOp write) {
  Value memory = write.getInto(), updated = sourceOfCopy(write);
  CallOp first;
  for (CallOp call = updated ? updated.getDefiningOp<CallOp>() : nullptr; call && call.getOrdered();
       call = call.getInto().getDefiningOp<CallOp>())
    first = call;
  if (!first || copiedFor(first) != memory || !diesAt(memory, first, write))
    return;
  SmallVector<CallOp> series = seriesFrom(first);
  auto escapes = [](CallOp scatter) { return llvm::any_of(scatter->getUsers(), passesMemoryOn); };
  if (llvm::any_of(series, escapes) || !llvm::all_of(series, canBeUndone) ||
      !redirect(first, memory))
    return;
  llvm::for_each(series, addUndo);
  write.replaceAllUsesWith(updated);
  write.erase();
}

struct WriteInPlacePass : aten::ThrowingPass<impl::WriteInPlaceBase<WriteInPlacePass>> {
  void runOrThrow() override {
    SmallVector<CallOp> scatters, writes;
    getOperation().walk([&](CallOp call) {
      if (call.getInto())
        (call.getOrdered() ? scatters : writes).push_back(call);
    });
    for (CallOp scatter : scatters)
      if (Value old = copiedFor(scatter); old && isOwned(old) && diesAt(old, scatter))
        redirect(scatter, old);
    llvm::for_each(writes, updateDirectly);
  }
};

} // namespace
} // namespace atenc
