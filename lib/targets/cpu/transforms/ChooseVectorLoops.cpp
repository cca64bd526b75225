#include "dialects/kernel/analysis/Contraction.h"
#include "dialects/kernel/analysis/Rewriting.h"
#include "lib/targets/cpu/Passes.h"
#include "lib/targets/cpu/emit/BodyEmitter.h"
#include "lib/targets/cpu/transforms/Cycles.h"

namespace atenc::cpu {
#define GEN_PASS_DEF_CHOOSEVECTORLOOPS
#include "lib/targets/cpu/Passes.h.inc"
} // namespace atenc::cpu

using namespace mlir;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::cpu {
namespace {

Value indexOf(Operation &op) {
  if (auto load = dyn_cast<kernel::LoadOp>(op))
    return load.getIndex();
  auto store = dyn_cast<kernel::StoreOp>(op);
  return store ? store.getIndex() : Value();
}

/// Estimates the cycles for one point of a block, when a given loop runs in vectors.
class CostModel {
public:
  CostModel(kernel::CallOp call, int64_t lanes) : dependence_(call), lanes_(lanes) {}

  double costOf(Block &block, const Loop &vectorLoop) const {
    double share = stepsPerElement(vectorLoop);
    double cost = 0;
    for (Operation &op : block) {
      if (auto sweep = dyn_cast<kernel::SweepOp>(op)) {
        cost += volumeOf(sweep) * costOf(*sweep.getBody(), vectorLoop);
      } else if (dependence_.varies(&op, vectorLoop.name)) {
        Value index = indexOf(op);
        std::optional<SymInt> stride = index ? dependence_.strideOf(index, vectorLoop.name) : 1;
        // A load with a short stride is a few vectors and shuffles. Other accesses go lane by lane.
        constexpr int64_t longestShuffled = 4;
        int64_t distance = std::abs(stride.value_or(0).constant().value_or(0));
        bool isShuffled = isa<kernel::LoadOp>(op) && distance > 0 && distance <= longestShuffled;
        double steps = stride == SymInt(1) ? share
                       : isShuffled        ? static_cast<double>(distance + 1) * share
                                           : 1;
        cost += static_cast<double>(cyclesOf(op)) * std::min(steps, std::max(share, 1.0));
      }
    }
    return cost;
  }

  /// The position and cost of the loop that is cheapest to vectorise. Ties go to the innermost.
  std::pair<size_t, double> best(Block &block, const Loops &loops) const {
    // An outer loop must win by a margin, since its rows lie further apart in memory.
    constexpr double handicap = 1.5;
    std::pair best(loops.size() - 1, costOf(block, loops.back()));
    for (size_t loop = 0; loop + 1 < loops.size(); ++loop)
      if (double cost = handicap * costOf(block, loops[loop]); cost < best.second)
        best = {loop, cost};
    return best;
  }

  static double volumeOf(kernel::SweepOp sweep) {
    return static_cast<double>(kernel::typicalValue(kernel::volumeOf(sweep.getLoops())));
  }

private:
  double stepsPerElement(const Loop &loop) const {
    int64_t extent = std::max<int64_t>(kernel::typicalValue(loop.extent), 1);
    int64_t steps = 1;
    int64_t left = extent;
    for (int64_t width : widthsFor(extent, lanes_, lanes_)) {
      steps += left / width;
      left %= width;
    }
    return static_cast<double>(steps) / static_cast<double>(extent);
  }

  Dependence dependence_;
  int64_t lanes_;
};

/// Whether a load's position comes from data, so that no tile of it could be transposed.
bool gathers(kernel::CallOp call) {
  return llvm::any_of(kernel::accessesIn(*call.getBody()),
                      [](const kernel::Access &access) { return !access.data.empty(); });
}

/// Merges a last loop of 2 or 4 steps into the one before, if the stores are contiguous along both.
/// A vector then interleaves a few runs of its operands, as in upsampling and pixel shuffles.
void mergeShortLoop(kernel::CallOp call, int64_t lanes) {
  Loops domain = call.getDomain();
  if (domain.size() < 2 || !call.getOps<kernel::SweepOp>().empty() || gathers(call))
    return;
  Loop last = domain.back();
  domain.pop_back();
  Loop &merged = domain.back();
  auto isStoredInOrder = [&](kernel::StoreOp store) {
    SymInt position = kernel::Access::of(store).position;
    return position.strideOf(last.name) == SymInt(1) &&
           position.strideOf(merged.name) == last.extent;
  };
  if ((last.extent != 2 && last.extent != 4) || last.extent.offset() >= lanes ||
      !llvm::all_of(call.getOps<kernel::StoreOp>(), isStoredInOrder))
    return;
  merged.extent *= last.extent;
  kernel::moveTo(call, {{merged.name, floorDiv(merged.index(), last.extent)},
                        {last.name, mod(merged.index(), last.extent)}});
  call.setDomainAttr(aten::encode(call.getContext(), domain));
  // The cost model takes such a load for one of single lanes, and would choose another loop.
  kernel::decide(call, VectorizeAttr::get(call.getContext(), Vectorize::Domain));
}

void chooseVectorLoops(kernel::CallOp call, const Processor &processor) {
  if (call.getOrdered() || kernel::hasContraction(call) || kernel::decisionOn<RowTilesAttr>(call))
    return;
  MLIRContext *context = call.getContext();
  mergeShortLoop(call, processor.lanes());
  if (kernel::decisionOn<VectorizeAttr>(call))
    return;
  CostModel model(call, processor.lanes());
  Loops domain = call.getDomain();

  constexpr double cyclesToCombineLanes = 12;
  double costInSweeps = 0;
  SmallVector<std::pair<kernel::SweepOp, size_t>> sweepChoices;
  for (auto sweep : call.getOps<kernel::SweepOp>()) {
    Loops loops = sweep.getLoops();
    // A scan fixes the order of its loops.
    size_t fixed = sweep.getOps<kernel::ScanOp>().empty() ? 0 : loops.size() - 1;
    auto [loop, cost] = model.best(
        *sweep.getBody(), Loops(loops.begin() + static_cast<std::ptrdiff_t>(fixed), loops.end()));
    sweepChoices.emplace_back(sweep, fixed + loop);
    costInSweeps += (CostModel::volumeOf(sweep) * cost) + cyclesToCombineLanes;
  }

  if (!domain.empty()) {
    auto [loop, cost] = model.best(*call.getBody(), domain);
    if (sweepChoices.empty() || cost < costInSweeps) {
      // Without sweeps, a tiled transpose beats loop interchange, unless the last loop is short.
      if (!sweepChoices.empty() || kernel::typicalValue(domain.back().extent) < processor.lanes() ||
          gathers(call))
        call.setDomainAttr(aten::encode(context, kernel::withLast(domain, loop)));
      kernel::decide(call, VectorizeAttr::get(context, Vectorize::Domain));
      return;
    }
  }
  for (auto [sweep, loop] : sweepChoices)
    sweep.setLoopsAttr(aten::encode(context, kernel::withLast(sweep.getLoops(), loop)));
  kernel::decide(call, VectorizeAttr::get(context, Vectorize::Sweeps));
}

struct ChooseVectorLoopsPass
    : aten::ThrowingPass<impl::ChooseVectorLoopsBase<ChooseVectorLoopsPass>> {
  using ThrowingPass::ThrowingPass;

  void runOrThrow() override {
    Processor processor = Processor::named(cpu);
    for (kernel::CallOp call : kernel::kernelsOn(getOperation(), aten::hostDevice))
      chooseVectorLoops(call, processor);
  }
};

} // namespace
} // namespace atenc::cpu
