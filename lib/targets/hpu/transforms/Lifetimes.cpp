#include "lib/targets/hpu/transforms/Lifetimes.h"

using namespace mlir;

namespace atenc::hpu {

SmallVector<Operation *> stagesOf(RecipeOp recipe) {
  return llvm::filter_to_vector(llvm::make_pointer_range(*recipe.getBody()),
                                [](Operation *op) { return isJob(op) || isa<TilesOp>(op); });
}

llvm::MapVector<Value, Lifetime> lifetimesIn(RecipeOp recipe) {
  llvm::MapVector<Value, Lifetime> lifetimes;
  int64_t now = 0;
  for (Operation *stage : stagesOf(recipe)) {
    for (Operation *job : jobsIn(stage))
      for (Value tensor : job->getOperands())
        lifetimes.try_emplace(viewOf(tensor).getBuffer(), Lifetime{now}).first->second.last = now;
    ++now;
  }
  return lifetimes;
}

SmallVector<Operation *> jobsIn(Operation *op) {
  SmallVector<Operation *> jobs;
  op->walk<WalkOrder::PreOrder>([&](Operation *nested) {
    if (!isJob(nested))
      return WalkResult::advance();
    jobs.push_back(nested);
    return WalkResult::skip();
  });
  return jobs;
}

} // namespace atenc::hpu
