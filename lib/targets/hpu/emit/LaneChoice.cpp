#include "lib/targets/hpu/emit/LaneChoice.h"

#include "dialects/kernel/analysis/Access.h"
#include "runtime/devices/hpu/Instructions.h"

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::hpu {

bool isFixed(const SymInt &expression, kernel::IndexOp op) {
  auto sweep = op->getParentOfType<kernel::SweepOp>();
  return !kernel::usesAnyOf(expression, op->getParentOfType<kernel::CallOp>().getDomain()) &&
         !(sweep && kernel::usesAnyOf(expression, sweep.getLoops())) &&
         llvm::none_of(op.getNames().getAsValueRange<StringAttr>(),
                       [&](StringRef name) { return expression.dependsOn(name); });
}

std::optional<SymInt> laneStrideOf(Value position, const Loop &loop,
                                   function_ref<bool(Value)> varies) {
  std::optional<SymInt> stride = kernel::Access::at(position).strideOf(loop.name, varies);
  auto index = position.getDefiningOp<kernel::IndexOp>();
  return stride && (!index || isFixed(*stride, index)) ? stride : std::nullopt;
}

namespace {

constexpr double forbidden = std::numeric_limits<double>::infinity();

/// A rough count of the cycles that one core spends under a choice.
class Estimator {
public:
  Estimator(kernel::CallOp call, const LaneChoice &choice, const Machine &machine)
      : call_(call), choice_(choice), machine_(machine), lanes_(static_cast<double>(choice.lanes)) {
  }

  double run() {
    Loops domain = call_.getDomain();
    const Loop *laneLoop = choice_.domainLoop ? &domain[*choice_.domainLoop] : nullptr;
    auto cores = static_cast<double>(call_.getOrdered() ? 1 : machine_.tpc.cores);
    return std::ceil(turnsOf(domain, laneLoop) / cores) * cyclesOf(*call_.getBody(), laneLoop);
  }

private:
  double turnsOf(const Loops &loops, const Loop *laneLoop) const {
    double turns = 1;
    for (const Loop &loop : loops) {
      auto extent = static_cast<double>(std::max<int64_t>(kernel::typicalValue(loop.extent), 1));
      turns *= &loop == laneLoop ? std::ceil(extent / lanes_) : extent;
    }
    return turns;
  }

  double cyclesOf(Block &block, const Loop *laneLoop) {
    double cycles = 0;
    for (Operation &op : block) {
      auto index = dyn_cast<kernel::IndexOp>(op);
      if (laneLoop && (isa<kernel::SweepOp, kernel::ScanOp>(op) ||
                       (index && index.getExpression().dependsOn(laneLoop->name)) ||
                       llvm::any_of(op.getOperands(), [&](Value in) { return varies(in); })))
        varying_.insert(op.result_begin(), op.result_end());
      cycles += cyclesOf(&op, laneLoop);
    }
    return cycles;
  }

  double cyclesOf(Operation *op, const Loop *laneLoop) {
    double acrossLanes = choice_.inSweeps ? machine_.tpc.crossLaneCycles : 1;
    if (auto sweep = dyn_cast<kernel::SweepOp>(op)) {
      Loops loops = sweep.getLoops();
      if (choice_.inSweeps && !loops.empty())
        laneLoop = &loops.back();
      return (turnsOf(loops, laneLoop) * cyclesOf(*sweep.getBody(), laneLoop)) + acrossLanes;
    }
    if (isa<kernel::ScanOp>(op))
      return acrossLanes;
    auto load = dyn_cast<kernel::LoadOp>(op);
    auto store = dyn_cast<kernel::StoreOp>(op);
    if (!laneLoop || (!load && !store))
      return 1;
    std::optional<SymInt> stride = laneStrideOf(load ? load.getIndex() : store.getIndex(),
                                                *laneLoop, [&](Value in) { return varies(in); });
    // A combining scatter must see earlier lanes' writes, so its lanes must not collide.
    if (call_.getOrdered() && load && load.getBuffer() == call_.getOutputBuffer() &&
        !(stride && ne(*stride, 0).isTrue()))
      return forbidden;
    return stride == SymInt(1) || (load && stride == SymInt(0)) ? 1 : lanes_;
  }

  bool varies(Value value) const { return varying_.contains(value); }

  kernel::CallOp call_;
  const LaneChoice &choice_;
  const Machine &machine_;
  const double lanes_;
  DenseSet<Value> varying_;
};

/// The lanes in a vector of the kernel's narrowest element type (at most 4 bytes), ignoring masks.
int64_t fullLanesOf(kernel::CallOp call) {
  int64_t narrowest = bytesOf(DType::F32);
  for (BlockArgument buffer : call.getBody()->getArguments())
    if (Type type = cast<kernel::BufferType>(buffer.getType()).getElementType();
        !buffer.use_empty() && !type.isInteger(1))
      narrowest = std::min(narrowest, bytesOfElement(type));
  return runtime::hpu::vectorBytes / narrowest;
}

} // namespace

LaneChoice chooseLanes(kernel::CallOp call, const Machine &machine) {
  int64_t full = fullLanesOf(call);
  auto lanesFor = [&](const Loop &loop) {
    return std::clamp<int64_t>(loop.extent.range().max, 1, full);
  };
  std::vector<LaneChoice> choices(1);
  for (auto sweep : call.getOps<kernel::SweepOp>()) {
    if (Loops loops = sweep.getLoops(); !loops.empty()) {
      choices.resize(2, {.inSweeps = true});
      choices.back().lanes = std::max(choices.back().lanes, lanesFor(loops.back()));
    }
  }
  Loops domain = call.getDomain();
  // Lanes store in order, so an ordered call keeps its order only if its last loop is vectorised.
  for (size_t loop = domain.size(); loop-- > 0;)
    if (!call.getOrdered() || loop + 1 == domain.size())
      choices.push_back({.domainLoop = loop, .lanes = lanesFor(domain[loop])});
  // A size may be far above its typical value, so scalar code is the last resort.
  return std::ranges::min(choices, {}, [&](const LaneChoice &choice) {
    return !choice.domainLoop && !choice.inSweeps ? std::numeric_limits<double>::max()
                                                  : Estimator(call, choice, machine).run();
  });
}

} // namespace atenc::hpu
