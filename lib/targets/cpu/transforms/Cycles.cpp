#include "lib/targets/cpu/transforms/Cycles.h"

#include "lib/targets/cpu/transforms/Dependence.h"

using namespace mlir;

namespace atenc::cpu {

int64_t cyclesOf(Operation &op) {
  if (isa<arith::ConstantOp, kernel::IndexOp, kernel::YieldOp>(op))
    return 0;
  if (isCostly(&op) || isa<arith::DivFOp>(op))
    return 12;
  return isa<kernel::LoadOp, kernel::StoreOp>(op) ? 3 : 1;
}

SymInt cyclesOf(Block &block) {
  SymInt cycles = 1;
  for (Operation &op : block) {
    auto sweep = dyn_cast<kernel::SweepOp>(op);
    cycles += sweep ? kernel::volumeOf(sweep.getLoops()) * cyclesOf(*sweep.getBody())
                    : SymInt(cyclesOf(op));
  }
  return cycles;
}

} // namespace atenc::cpu
