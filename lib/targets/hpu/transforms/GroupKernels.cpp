#include "dialects/aten/ops/Primitives.h"
#include "lib/targets/hpu/Passes.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_GROUPKERNELS
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;
using atenc::kernel::CallOp;

namespace atenc::hpu {
namespace {

bool makesChecks(CallOp call) { return !kernel::checksOf(call).empty(); }

/// Whether `op` can be hoisted above the calls of `run`, so that it need not end the group.
bool mayPrecede(Operation *op, ArrayRef<CallOp> run) {
  // Keep failures in program order, since the first one is reported.
  if (isa<aten::AssertScalarOp>(op))
    return llvm::none_of(run, makesChecks);
  if (auto call = dyn_cast<CallOp>(op))
    return !call.getInto() && !makesChecks(call);
  if (auto transfer = dyn_cast<kernel::TransferOp>(op))
    return transfer.getTo() == deviceName;
  return isa<aten::WeightOp, aten::NoneOp>(op);
}

/// The tensor that owns `value`'s memory, following in-place calls.
Value ownerOf(Value value) {
  auto call = value.getDefiningOp<CallOp>();
  return call && call.getInto() ? ownerOf(call.getInto()) : value;
}

void group(SmallVector<CallOp> run) {
  if (run.empty())
    return;
  DenseSet<Operation *> members(run.begin(), run.end());
  auto isOutside = [&](OpOperand &use) { return !members.contains(use.getOwner()); };
  for (CallOp call : run)
    call.getResult().replaceUsesWithIf(ownerOf(call), isOutside);
  SmallVector<Value> given;
  for (CallOp call : run)
    if (llvm::any_of(call->getUses(), isOutside))
      given.push_back(call);

  OpBuilder builder(run.front());
  auto group = kernel::GroupOp::create(builder, builder.getUnknownLoc(),
                                       ValueRange(given).getTypes(), deviceName);
  for (auto [value, result] : llvm::zip_equal(given, group.getResults()))
    value.replaceUsesWithIf(result, isOutside);
  Block *body = builder.createBlock(&group.getRegion());
  for (CallOp call : run)
    call->moveBefore(body, body->end());
  kernel::GiveOp::create(builder, group.getLoc(), given);
}

void groupIn(Block &block) {
  SmallVector<CallOp> run;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto call = dyn_cast<CallOp>(op); call && kernel::deviceOf(call) == deviceName)
      run.push_back(call);
    else if (!run.empty() && mayPrecede(&op, run))
      op.moveBefore(run.front());
    else
      group(std::exchange(run, {}));
    if (!isa<CallOp, kernel::GroupOp>(op))
      for (Region &region : op.getRegions())
        llvm::for_each(region, groupIn);
  }
}

struct GroupKernelsPass : impl::GroupKernelsBase<GroupKernelsPass> {
  void runOnOperation() override { llvm::for_each(getOperation().getBody(), groupIn); }
};

} // namespace
} // namespace atenc::hpu
