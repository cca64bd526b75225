#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/ops/Primitives.h"
#include "passes/sharding/Passes.h"
#include "passes/sharding/Search.h"

#include "mlir/Transforms/RegionUtils.h"

namespace atenc::dist {
#define GEN_PASS_DEF_PROPAGATEPLACEMENTS
#include "passes/sharding/Passes.h.inc"
} // namespace atenc::dist

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::dist {
namespace {

class Propagator {
public:
  explicit Propagator(func::FuncOp function)
      : function_(function), mesh_(meshOf(function)),
        decisions_(chooseStrategies(function, mesh_)) {}

  void run() {
    for (Decision &decision : llvm::reverse(decisions_)) {
      narrow(decision);
      for (auto [input, wanted] : llvm::zip_equal(decision.inputs, decision.strategy.operands))
        if (Distributions &known = wanted_[input]; !llvm::is_contained(known, wanted))
          known.push_back(wanted);
    }
    for (const Decision &decision : decisions_)
      record(decision);
  }

private:
  /// If the users of a replicated op all want the same shard, computes only that shard. This is how
  /// placements propagate backwards, as far as the weights.
  void narrow(Decision &decision) {
    Operation *op = decision.op;
    if (op->getNumResults() != 1 || op->hasAttr(attr::placement) ||
        !decision.strategy.result.isReplicated())
      return;
    const Distributions &wanted = wanted_[op->getResult(0)];
    if (wanted.size() != 1 || !wanted[0].isSharded() || scansAcrossRanks(op, wanted[0]))
      return;
    // For a gather, the last strategy is the one that also shards the source, if any does.
    if (std::vector<Strategy> strategies = Rules(op).giving(wanted[0]); !strategies.empty())
      decision.strategy = strategies.back();
  }

  void record(const Decision &decision) {
    Operation *op = decision.op;
    if (!firstWrite_ && isa<aten::CopyInPlaceOp>(op))
      firstWrite_ = op;
    for (auto [position, input, wanted] :
         llvm::enumerate(decision.inputs, decision.strategy.operands)) {
      Value moved = moveTo(wanted, input, op);
      if (position < op->getNumOperands())
        op->setOperand(position, moved);
      else
        for (Region &region : op->getRegions())
          replaceAllUsesInRegionWith(input, moved, region);
      if (isa<func::ReturnOp>(op) && !wanted.isReplicated())
        function_.setResultAttr(position, attr::placement, attributeFor(wanted, input));
    }
    if (!decision.strategy.result.isReplicated())
      op->setAttr(attr::placement, attributeFor(decision.strategy.result, op->getResult(0)));
  }

  /// Redistributes `value` to `wanted`, once per distribution. If users need the whole tensor, or
  /// several different shards, one collective replicates it for all of them.
  Value moveTo(const Distribution &wanted, Value value, Operation *user) {
    Distribution own = distributionOf(value, mesh_);
    if (own == wanted)
      return value;
    for (const auto &[distribution, known] : moved_[value])
      if (distribution == wanted)
        return known;
    auto others = llvm::count_if(wanted_[value], [&](const auto &each) { return each != own; });
    bool isDirect =
        own.isReplicated() || wanted.isReplicated() || (wanted.isSharded() && others == 1);
    Value source = isDirect ? value : moveTo({}, value, user);

    // Writes to inputs must stay last in the function, so insert before the first of them.
    OpBuilder builder(firstWrite_ ? firstWrite_ : user);
    Operation *cause =
        isa<func::ReturnOp>(user) && value.getDefiningOp() ? value.getDefiningOp() : user;
    Value result = RedistributeOp::create(builder, aten::locationOfParts(cause), source,
                                          attributeFor(wanted, value));
    moved_[value].emplace_back(wanted, result);
    return result;
  }

  PlacementAttr attributeFor(const Distribution &distribution, Value value) const {
    return placementAttr(value.getContext(), distribution, Expr(value).shape(), mesh_);
  }

  func::FuncOp function_;
  Mesh mesh_;
  std::vector<Decision> decisions_;
  /// The distinct distributions in which a value's users need it.
  DenseMap<Value, Distributions> wanted_;
  DenseMap<Value, std::vector<std::pair<Distribution, Value>>> moved_;
  Operation *firstWrite_ = nullptr;
};

struct PropagatePlacementsPass : impl::PropagatePlacementsBase<PropagatePlacementsPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal() || !function->hasAttr(attr::mesh))
      return;
    if (failed(aten::reportErrors(function, [&] {
          if (!function->hasAttr(aten::attr::functional))
            aten::refuse("expects primitives, so --aten-decompose must run first");
          if (function->hasAttr(attr::rank) || !function.getOps<RedistributeOp>().empty())
            aten::refuse("has had its placements propagated already");
          Propagator(function).run();
        })))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc::dist
