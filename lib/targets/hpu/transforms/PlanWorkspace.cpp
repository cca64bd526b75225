#include "dialects/aten/Diagnostics.h"
#include "lib/targets/hpu/Passes.h"
#include "lib/targets/hpu/transforms/Lifetimes.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_PLANWORKSPACE
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;

namespace atenc::hpu {
namespace {

/// Sizes may be symbolic, so allocations share whole slots: two overlap only at equal addresses.
void planWorkspace(RecipeOp recipe) {
  struct Slot {
    SymInt address, bytes;
    Lifetime tenant;
  };
  // Reusing memory immediately would make one engine wait for another.
  int64_t margin = recipe.getOverlapped() ? 4 : 0;
  std::vector<Slot> slots;
  SymInt end = 0;
  for (auto [buffer, lifetime] : lifetimesIn(recipe)) {
    auto alloc = buffer.getDefiningOp<AllocOp>();
    if (!alloc || alloc.getInSram())
      continue;
    SymInt bytes = alloc.getBytes();
    auto slot = llvm::find_if(slots, [&](const Slot &each) {
      return !each.tenant.isNear(lifetime, margin) && ge(each.bytes, bytes).isTrue();
    });
    if (slot == slots.end())
      slot = slots.insert(slot, {std::exchange(end, end + bytes), bytes});
    slot->tenant = lifetime;
    alloc.setAddressAttr(aten::encode(recipe.getContext(), slot->address));
  }
  recipe.setWorkspaceAttr(aten::encode(recipe.getContext(), end));
}

struct PlanWorkspacePass : impl::PlanWorkspaceBase<PlanWorkspacePass> {
  void runOnOperation() override {
    if (failed(aten::reportErrors(getOperation(), [&] { planWorkspace(getOperation()); })))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc::hpu
