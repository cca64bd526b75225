#include "passes/fusion/Scatters.h"

#include "dialects/kernel/Kernel.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {
namespace {

bool fusesIntoUsers(Operation *op, const FusionPlan &plan) {
  Role role = roleOf(op);
  return (role == Role::View || role == Role::Pointwise || role == Role::Gather) &&
         !plan.isStored(op);
}

bool precedes(Operation *op, Operation *scatter) {
  return op->getBlock() == scatter->getBlock() && op->isBeforeInBlock(scatter);
}

/// Whether `op` may be computed in the scatter's kernel, or in a later one.
bool mayFuseAcross(Operation *op, Operation *scatter, const FusionPlan &plan) {
  llvm::SetVector<Operation *> reached;
  reached.insert(op);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (!precedes(reached[next], scatter))
      return true;
    if (fusesIntoUsers(reached[next], plan))
      reached.insert_range(reached[next]->getUsers());
  }
  return false;
}

void storeSmallReads(Value old, Operation *scatter, FusionPlan &plan) {
  for (Operation *user : old.getUsers()) {
    Role role = roleOf(user);
    if ((role != Role::View && role != Role::Gather) || !precedes(user, scatter))
      continue;
    bool isSmall = 2 * kernel::typicalValue(Expr(user->getResult(0)).numel()) <=
                   kernel::typicalValue(Expr(old).numel());
    if (isSmall && mayFuseAcross(user, scatter, plan))
      plan.store(user);
    else if (role == Role::View)
      storeSmallReads(user->getResult(0), scatter, plan);
  }
}

} // namespace

void prepareToWriteInPlace(aten::PrimScatterOp scatter, FusionPlan &plan) {
  Value old = scatter.getSelf();
  while (auto reshape = old.getDefiningOp<aten::ViewOp>())
    old = reshape.getSelf();
  if (!plan.isMutated(old) && !old.getDefiningOp<aten::PrimScatterOp>())
    return;
  storeSmallReads(old, scatter, plan);
  Shape shape = Expr(old).shape(), strides = plan.stridesOf(old);
  if (old == scatter.getSelf() && spanOf(shape, strides) == numel(shape) &&
      llvm::none_of(scatter->getUsers(), llvm::IsaPred<func::ReturnOp>))
    plan.setStrides(scatter, strides);
}

bool runsInAnyOrder(aten::PrimScatterOp scatter) {
  return scatter.getDistinct() && Expr(scatter.getSelf()).device() == aten::hostDevice;
}

void recomputeMask(aten::PrimScatterOp scatter) {
  constexpr size_t maxOps = 8;
  auto withoutViews = [](Value value) {
    while (value.getDefiningOp() && roleOf(value.getDefiningOp()) == Role::View)
      value = value.getDefiningOp()->getOperand(0);
    return value;
  };
  llvm::SetVector<Operation *> test;
  DenseSet<Value> loaded;
  for (SmallVector<Value> left{scatter.getOnlyIf()}; !left.empty();) {
    Value value = left.pop_back_val();
    Operation *op = value.getDefiningOp();
    Role role = op ? roleOf(op) : Role::Host;
    if (role == Role::Host || value == withoutViews(scatter.getSource()))
      loaded.insert(value);
    else if ((role != Role::View && role != Role::Pointwise && role != Role::Generator) ||
             makesChecks(op) || test.size() == maxOps)
      return;
    else if (test.insert(op))
      llvm::append_range(left, op->getOperands());
  }
  if (loaded.size() != 1 || test.empty())
    return;

  Value mask = scatter.getOnlyIf();
  OpBuilder builder(scatter.getContext());
  builder.setInsertionPointAfterValue(mask);
  IRMapping copies;
  for (Operation *op : topologicalSort(test))
    builder.clone(*op, copies);
  mask.replaceUsesWithIf(copies.lookup(mask), [&](OpOperand &use) {
    return use.getOwner() == scatter || roleOf(use.getOwner()) == Role::Scan;
  });
}

} // namespace atenc::fusion
