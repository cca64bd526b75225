#include "lib/targets/cpu/transforms/Dependence.h"

using namespace mlir;

namespace atenc::cpu {

int64_t Dependence::vectorsPerStep(ArrayRef<Operation *> ops, StringRef loop) const {
  constexpr int shortBody = 20;
  constexpr int longBody = 80;
  int length = 0;
  for (Operation *op : ops) {
    if (!varies(op, loop))
      continue;
    length += isCostly(op) ? shortBody : 1;
    auto load = dyn_cast<kernel::LoadOp>(op);
    auto store = dyn_cast<kernel::StoreOp>(op);
    if ((load && ((load.getPredicate() && varies(load.getPredicate().getDefiningOp(), loop)) ||
                  strideOf(load.getIndex(), loop) != SymInt(1))) ||
        (store && strideOf(store.getIndex(), loop) != SymInt(1)))
      return 1;
  }
  return length <= shortBody ? 4 : length <= longBody ? 2 : 1;
}

int64_t Dependence::vectorsPerStep(Block &block, StringRef loop) const {
  SmallVector<Operation *> ops;
  block.walk([&](Operation *op) { ops.push_back(op); });
  return vectorsPerStep(ops, loop);
}

} // namespace atenc::cpu
