#include "passes/sharding/Costs.h"

#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/kernel/Kernel.h"

using namespace mlir;
using atenc::aten::Expr;
using atenc::aten::Role;

namespace atenc::dist {
namespace {

constexpr double latency = 10;
// Throughputs, per microsecond.
constexpr double bytesSent = 5e3, multiplyAdds = 25e3, elementsComputed = 5e3;
/// Tie-breakers: prefer to keep an op sharded, and prefer that a scan exchange totals
/// rather than elements.
constexpr double tieBreaker = 1e-3, scanLatency = 0.9 * latency;

double typical(const SymInt &size) { return static_cast<double>(kernel::typicalValue(size)); }

double elementsOf(const Expr &tensor) {
  double count = 1;
  for (const SymInt &size : tensor.shape())
    count *= typical(size);
  return count;
}

double sendingTime(const Expr &tensor) {
  return elementsOf(tensor) * static_cast<double>(bytesOf(tensor.dtype())) / bytesSent;
}

double wholeWork(Operation *op) {
  Expr result(op->getResult(0));
  Role role = aten::roleOf(op);
  if (role == Role::Contraction)
    return elementsOf(result) * typical(Expr(op->getOperand(0)).size(-1)) / multiplyAdds;
  if (aten::routineOf(op) == kernel::AttentionAttr::getMnemonic())
    return 2 * elementsOf(result) * typical(Expr(op->getOperand(1)).size(-2)) / multiplyAdds;
  if (role == Role::View || op->getNumOperands() == 0)
    return 0;
  return elementsOf(role == Role::Reduction ? op->getOperand(0) : result) / elementsComputed;
}

} // namespace

double costOfMoving(Value tensor, const Distribution &from, const Distribution &to,
                    const Mesh &mesh) {
  if (from == to || from.isReplicated())
    return 0;
  auto ranks = static_cast<double>(mesh.ranks);
  double others = sendingTime(tensor) * (ranks - 1) / ranks;
  if (from.isPartial())
    return latency + (to.isSharded() ? others : 2 * others);
  return latency + (to.isSharded() ? others / ranks : others);
}

double costOfRunning(Operation *op, const Strategy &strategy, const Mesh &mesh) {
  if (op->getNumResults() != 1 || !isa<aten::TensorType>(op->getResult(0).getType()))
    return 0;
  if (llvm::none_of(strategy.operands, std::mem_fn(&Distribution::isSharded)))
    return wholeWork(op) + tieBreaker;
  auto ranks = static_cast<double>(mesh.ranks);
  double cost = wholeWork(op) / ranks;
  if (scansAcrossRanks(op, strategy.result)) {
    Expr result(op->getResult(0));
    double run = typical(Mesh::runLength(strategy.result, result.shape()));
    cost += scanLatency + (sendingTime(result) / std::max(run, 1.0) * (ranks - 1));
  }
  return cost;
}

} // namespace atenc::dist
