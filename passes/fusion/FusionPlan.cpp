#include "passes/fusion/FusionPlan.h"

#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"
#include "passes/fusion/ScalarOps.h"

#include <set>

using namespace mlir;

namespace atenc::fusion {

/// Bounds a kernel's compile time and register pressure, and the depth of recursion over it.
static constexpr int maxOpsInKernel = 400;
/// A value computed only from iotas and numbers is recomputed in each kernel, up to this cost.
static constexpr int maxRepeatedCost = 12;
static constexpr int hugeCost = 1 << 20;

bool FusionPlan::isStored(Operation *op) const {
  if (stored_.contains(op))
    return true;
  if (unread_.contains(op))
    return false;
  bool isRead =
      llvm::any_of(op->getUsers(), [](Operation *user) { return roleOf(user) == Role::Host; });
  if (!isRead)
    unread_.insert(op);
  return isRead;
}

void FusionPlan::noteOperandsOf(Operation *unfused) {
  for (Value operand : unfused->getOperands())
    unread_.erase(operand.getDefiningOp());
}

void FusionPlan::forget(Operation *op) {
  stored_.erase(op);
  unread_.erase(op);
  for (Value result : op->getResults())
    strides_.erase(result);
}

Shape FusionPlan::stridesOf(Value value) const {
  auto found = strides_.find(value);
  return found != strides_.end() ? found->second : rowMajorStrides(aten::Expr(value).shape());
}

void FusionPlan::putInnermost(Value value, int64_t dim) {
  aten::Expr tensor(value);
  aten::Dims order = aten::allDims(tensor.rank());
  std::rotate(order.begin() + dim, order.begin() + dim + 1, order.end());
  setStrides(value, denseStrides(tensor.shape(), order));
}

Group::Group(Operation *root, const FusionPlan &plan) : root_(root), plan_(plan), exclusive_{root} {
  // Visit the latest op first, so that each op is considered after all of its users.
  auto isLater = [](Operation *lhs, Operation *rhs) { return rhs->isBeforeInBlock(lhs); };
  std::set<Operation *, decltype(isLater)> candidates;
  auto addProducers = [&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && producer->getBlock() == root->getBlock())
        candidates.insert(producer);
  };
  addProducers(root);
  while (!candidates.empty() && exclusive_.size() < maxOpsInKernel) {
    Operation *op = candidates.extract(candidates.begin()).value();
    if (roleOf(op) == Role::Host || plan.isStored(op))
      continue;
    if (isOnlySampled(op))
      sampled_.insert(op);
    if (!llvm::all_of(op->getUsers(), [&](Operation *user) { return exclusive_.contains(user); }))
      continue;
    exclusive_.insert(op);
    addProducers(op);
  }
}

bool Group::isOnlySampled(Operation *op) const {
  constexpr int64_t minElements = 1 << 14, elementsPerRead = 8;
  auto sizeOf = [](Value value) {
    return aten::Expr(value) ? kernel::typicalValue(aten::Expr(value).numel()) : 0;
  };
  int64_t size = roleOf(op) == Role::Pointwise && !makesChecks(op) ? sizeOf(op->getResult(0)) : 0;
  // With two large operands, both might be stored in place of one result.
  if (size < minElements ||
      llvm::count_if(op->getOperands(), [&](Value each) { return sizeOf(each) == size; }) != 1)
    return false;
  return llvm::all_of(op->getUsers(), [&](Operation *user) {
    return !exclusive_.contains(user) || sampled_.contains(user) ||
           (roleOf(user) == Role::Gather && elementsPerRead * sizeOf(user->getResult(0)) <= size);
  });
}

bool Group::mayInline(Operation *op) {
  if (exclusive_.contains(op) || sampled_.contains(op) || roleOf(op) == Role::Generator)
    return true;
  if (roleOf(op) == Role::View)
    return !plan_.isStored(op);
  return roleOf(op) == Role::Pointwise && !summarize(op->getResult(0)).loads;
}

int Group::costOf(Value value) { return summarize(value).cost; }

bool Group::holdsReduction(Value value) { return summarize(value).reduces; }

bool Group::feedsReduction(Operation *op) const {
  llvm::SetVector<Operation *> reached;
  reached.insert(op);
  for (size_t next = 0; next < reached.size(); ++next)
    if (reached[next] != root_)
      reached.insert_range(reached[next]->getUsers());
  return llvm::any_of(reached, [](Operation *user) { return roleOf(user) == Role::Reduction; });
}

Group::Summary Group::summarize(Value value, int depth) {
  if (auto found = summaries_.find(value); found != summaries_.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  Role role = op ? roleOf(op) : Role::Host;
  if (role == Role::Generator || isa<aten::NoneType>(value.getType()))
    return {.cost = 0, .loads = false};
  bool isExclusive = exclusive_.contains(op);
  bool mayRepeat = (role == Role::View || role == Role::Pointwise) && !plan_.isStored(op) &&
                   !makesChecks(op) && depth < maxOpsInKernel;
  if (!isExclusive && !mayRepeat)
    return {};

  Summary summary{.cost = aten::isElementary(op) ? costOfScalarOp(op) : role != Role::View,
                  .loads = false,
                  .reduces = role == Role::Reduction};
  for (Value operand : op->getOperands()) {
    Summary part = summarize(operand, depth + 1);
    summary.cost = std::min(summary.cost + part.cost, hugeCost);
    summary.loads |= part.loads;
    summary.reduces |= part.reduces;
  }
  if (!isExclusive && role != Role::View && (summary.loads || summary.cost > maxRepeatedCost))
    summary = {};
  return summaries_[value] = summary;
}

Operation *Group::endOfEpilogue(Operation *op) const {
  Operation *end = op;
  while (op->hasOneUse()) {
    Operation *user = *op->user_begin();
    bool keepsShape =
        aten::Expr(user->getResult(0)).numel() == aten::Expr(op->getResult(0)).numel();
    if (user == root_ || !keepsShape ||
        (roleOf(user) != Role::Pointwise && !isa<aten::ViewOp>(user)))
      break;
    op = user;
    if (roleOf(op) == Role::Pointwise)
      end = op;
  }
  return end;
}

} // namespace atenc::fusion
