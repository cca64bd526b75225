#include "dialects/kernel/analysis/Contraction.h"

namespace atenc::kernel {

Contraction::Contraction(CallOp call)
    : contract(*call.getOps<ContractOp>().begin()), lhs{contract.getLhs(), contract.getLhsIndex()},
      rhs{contract.getRhs(), contract.getRhsIndex()}, depth(contract.getLoops().front()) {
  Shape ofRhs{rhs.position, contract.getScalesIndex().value_or(0),
              contract.getZeroPointsIndex().value_or(0)};
  for (const Loop &loop : call.getDomain()) {
    bool movesLhs = lhs.position.dependsOn(loop.name);
    bool movesRhs = !loopsUsedBy(ofRhs, {loop}).empty();
    (movesLhs == movesRhs ? batch : movesLhs ? rows : columns).push_back(loop);
  }
}

void Contraction::transpose() {
  std::swap(lhs, rhs);
  std::swap(rows, columns);
  isTransposed = !isTransposed;
}

} // namespace atenc::kernel
