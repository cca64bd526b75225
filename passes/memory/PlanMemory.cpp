#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/dist/Dist.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "passes/memory/Passes.h"

namespace atenc {
#define GEN_PASS_DEF_PLANMEMORY
#include "passes/memory/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc {
namespace {

constexpr int64_t alignment = 64;

/// A region of the arena, reused by results with disjoint lifetimes. Whole slots, rather than
/// packed offsets, keep every offset a short expression when sizes are symbolic.
struct Slot {
  SymInt bytes;
  /// The position, in program order, of the last op that uses the slot's current tenant.
  size_t busyUntil = 0;
  SmallVector<OpResult> tenants;
};

/// The free slot closest in size, unless it is less than half as large as is needed.
Slot &chooseSlot(std::vector<Slot> &slots, size_t now, const SymInt &bytes) {
  int64_t needed = kernel::typicalValue(bytes);
  auto misfit = [&](const Slot &slot) {
    return std::abs(kernel::typicalValue(slot.bytes) - needed);
  };
  Slot *best = nullptr;
  for (Slot &slot : slots)
    if (slot.busyUntil < now && 2 * kernel::typicalValue(slot.bytes) >= needed &&
        (!best || misfit(slot) < misfit(*best)))
      best = &slot;
  return best ? *best : slots.emplace_back();
}

/// Whether the plan must provide memory for an op's results. Other results alias existing memory: a
/// weight, a call's `into`, or what a region yields.
bool needsBuffers(Operation *op) {
  if (auto call = dyn_cast<kernel::CallOp>(op))
    return !call.getInto();
  return isa<kernel::GroupOp, kernel::LibraryCallOp>(op) || dist::isCollective(op) ||
         (aten::schemaOf(op) && !isa<aten::WeightOp, aten::NoneOp>(op));
}

/// Whether `value` is returned, yielded or carried by a loop, and so may outlive an arena slot.
bool escapes(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (auto call = dyn_cast<kernel::CallOp>(user))
      return call.getInto() == value && escapes(call);
    return isa<func::ReturnOp, aten::YieldOp, aten::WhileLoopOp>(user);
  });
}

/// The arena is laid out on entry: before any size is read from data, and without the guards that
/// make the sizes inside a region meaningful.
bool isKnownOnEntry(const SymInt &bytes, Operation *op, const Shape &lateSymbols) {
  if (!isa<func::FuncOp>(op->getParentOp()))
    return bytes.isConstant();
  return llvm::none_of(lateSymbols,
                       [&](const SymInt &late) { return bytes.dependsOn(late.str()); });
}

bool isOnHost(Value value) { return kernel::deviceOf(value) == aten::hostDevice; }

/// The arena is on the function's device, if it has one. The runtime allocates the rest.
void planMemory(func::FuncOp function) {
  // Post-order: an op comes after its regions, so captured values live through
  // every loop iteration.
  llvm::MapVector<Operation *, size_t> times;
  Shape lateSymbols = kernel::lateSymbolsOf(function);
  bool hasDevice = false;
  function.walk([&](Operation *op) {
    if (op->getParentOfType<kernel::CallOp>() || op->getParentOfType<kernel::GroupOp>())
      return;
    times.try_emplace(op, times.size());
    hasDevice |= !llvm::all_of(op->getResults(), isOnHost);
  });

  std::vector<Slot> slots;
  for (auto [op, now] : times) {
    if (!needsBuffers(op))
      continue;
    for (OpResult result : op->getResults()) {
      aten::Expr tensor(result);
      SymInt bytes = ceilDiv(tensor.numel() * bytesOf(tensor.dtype()), alignment) * alignment;
      if (escapes(result) || (hasDevice && isOnHost(result)) ||
          !isKnownOnEntry(bytes, op, lateSymbols))
        continue;
      Slot &slot = chooseSlot(slots, now, bytes);
      slot.bytes = max(slot.bytes, bytes);
      slot.busyUntil = times.lookup(kernel::lastUseOf(result));
      slot.tenants.push_back(result);
    }
  }

  SymInt offset = 0;
  for (Slot &slot : slots) {
    for (OpResult result : slot.tenants)
      kernel::setArenaOffset(result, offset);
    offset += slot.bytes;
  }
  function->setAttr(kernel::arenaBytesAttr, aten::encode(function.getContext(), offset));
}

struct PlanMemoryPass : impl::PlanMemoryBase<PlanMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!function.isExternal() &&
        failed(aten::reportErrors(function, [&] { planMemory(function); })))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc
