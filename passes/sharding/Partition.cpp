#include "dialects/aten/Builders.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"
#include "passes/sharding/LocalOps.h"
#include "passes/sharding/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

namespace atenc::dist {
#define GEN_PASS_DEF_PARTITION
#include "passes/sharding/Passes.h.inc"
} // namespace atenc::dist

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::dist {
namespace {

using Attributes = SmallVector<NamedAttrList>;

/// Builds this rank's ops beside the original ops, whose whole-tensor types the sharding rules
/// need, and then erases the originals.
class Partitioner {
public:
  Partitioner(func::FuncOp function, const Mesh &mesh)
      : function_(function), body_(function.front()), mesh_(mesh), builder_(function),
        state_(function) {}

  LogicalResult run() {
    auto wholeOps = llvm::to_vector(llvm::make_pointer_range(body_));
    unsigned wholeArguments = body_.getNumArguments();
    if (failed(aten::reportErrors(function_, [&] { addArguments(); })))
      return failure();
    for (Operation *op : wholeOps)
      if (failed(aten::reportErrors(op, [&] { addLocal(op); })))
        return failure();

    for (Operation *op : llvm::reverse(wholeOps))
      op->erase();
    body_.eraseArguments(0, wholeArguments);
    function_.setType(
        builder_.getFunctionType(body_.getArgumentTypes(), body_.back().getOperandTypes()));
    function_.setAllArgAttrs(dictionariesOf(arguments_));
    function_.setAllResultAttrs(dictionariesOf(results_));
    function_->setAttr(attr::rank, encode(mesh_.rank));
    return success();
  }

private:
  template <typename T>
  Attribute encode(const T &value) {
    return aten::encode(builder_.getContext(), value);
  }

  SmallVector<DictionaryAttr> dictionariesOf(const Attributes &lists) {
    return llvm::map_to_vector(lists, [&](const NamedAttrList &list) {
      return list.getDictionary(builder_.getContext());
    });
  }

  /// Records the whole tensor's shape on a sharded argument or result. Returns the size of the
  /// sharded dimension if it is symbolic: a shard does not reveal it, so it is passed as a number.
  std::optional<SymInt> describeWhole(Value whole, NamedAttrList &attributes) {
    Distribution shard = distributionOf(whole, mesh_);
    if (!shard.isSharded())
      return std::nullopt;
    attributes.set(attr::whole, encode(Expr(whole).shape()));
    SymInt size = Expr(whole).size(shard.dim());
    return size.isConstant() ? std::nullopt : std::optional(size);
  }

  NamedAttrList marksOfWholeSize() {
    NamedAttrList attributes;
    attributes.set(attr::wholeSize, builder_.getUnitAttr());
    return attributes;
  }

  void addArguments() {
    Attributes sizes;
    for (BlockArgument whole : SmallVector<BlockArgument>(body_.getArguments())) {
      NamedAttrList &attributes =
          arguments_.emplace_back(function_.getArgAttrDict(whole.getArgNumber()));
      Distribution distribution = distributionOf(whole, mesh_);
      aten::Meta meta = aten::Meta::of(whole.getType());
      meta.shape = mesh_.localShape(distribution, meta.shape);
      local_.map(whole, body_.addArgument(meta.type(builder_.getContext()), whole.getLoc()));
      std::string name = aten::Codec<std::string>::read(attributes.get(aten::attr::name))
                             .value_or(concat("arg", whole.getArgNumber()));
      if (distribution.isSharded())
        layOutPart(whole, name, meta.shape, attributes);
      if (std::optional<SymInt> size = describeWhole(whole, attributes)) {
        NamedAttrList &number = sizes.emplace_back(marksOfWholeSize());
        number.set(aten::attr::name, encode(concat(name, ".size(", distribution.dim(), ")")));
        number.set(aten::attr::value, encode(*size));
      }
    }
    for (const NamedAttrList &size : sizes) {
      body_.addArgument(aten::Meta{.dtype = DType::I64}.type(builder_.getContext()),
                        function_.getLoc());
      arguments_.push_back(size);
    }
  }

  /// A shard is dense, with the same dimension order in memory as the whole tensor.
  void layOutPart(BlockArgument whole, const std::string &name, const Shape &local,
                  NamedAttrList &attributes) {
    Shape strides = aten::argumentStrides(function_, whole.getArgNumber());
    aten::Dims order = aten::allDims(std::ssize(local));
    if (attributes.get(aten::attr::strides)) {
      std::ranges::sort(order, {}, [&](int64_t dim) {
        return std::pair(-kernel::typicalValue(strides[dim]), dim);
      });
      attributes.set(aten::attr::strides, encode(denseStrides(local, order)));
    }
    if (Attribute offset = attributes.erase(aten::attr::storageOffset);
        (offset && aten::decode<int64_t>(offset) != 0) ||
        (attributes.get(aten::attr::exactStrides) &&
         strides != denseStrides(Expr(whole).shape(), order)))
      aten::unsupported("sharding the input '", name,
                        "', because the program depends on where it lies in its storage");
  }

  void addLocal(Operation *op) {
    builder_.setInsertionPoint(op);
    if (!firstWrite_ && isa<aten::CopyInPlaceOp>(op))
      firstWrite_ = op;
    if (isa<func::ReturnOp>(op))
      return addReturn(op);
    Strategy strategy{
        {}, op->getNumResults() ? distributionOf(op->getResult(0), mesh_) : Distribution()};
    std::vector<Expr> operands;
    for (Value operand : op->getOperands()) {
      strategy.operands.push_back(distributionOf(operand, mesh_));
      operands.emplace_back(local_.lookup(operand));
    }
    bool moves = isa<RedistributeOp>(op);
    if (!moves && strategy == Strategy{Distributions(operands.size())})
      return copyReplicated(op);
    if (!moves && !Rules(op).allow(strategy))
      refusePlacements();

    Expr whole(op->getResult(0));
    aten::Scope scope(builder_, aten::locationOfParts(op), state_, whole.device().str());
    Expr local = moves ? redistribute(operands[0], whole.shape(), strategy.operands[0],
                                      strategy.result, mesh_)
                       : localResult(op, operands, strategy, mesh_);
    local_.map(whole.value(), local.value());
  }

  [[noreturn]] static void refusePlacements() {
    aten::refuse("has no rule for its placements, so --aten-propagate-placements must run first");
  }

  void copyReplicated(Operation *op) {
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    for (Value value : captured)
      if (!distributionOf(value, mesh_).isReplicated())
        refusePlacements();
    builder_.clone(*op, local_)->removeAttr(attr::placement);
  }

  void addReturn(Operation *op) {
    SmallVector<Value> values;
    Shape sizes;
    for (auto [position, whole] : llvm::enumerate(op->getOperands())) {
      NamedAttrList &attributes = results_.emplace_back(function_.getResultAttrDict(position));
      if (distributionOf(whole, mesh_) !=
          distributionIn(attributes.get(attr::placement), Expr(whole).shape(), mesh_))
        refusePlacements();
      values.push_back(local_.lookup(whole));
      if (std::optional<SymInt> size = describeWhole(whole, attributes))
        sizes.push_back(*size);
    }
    OpBuilder beforeWrites(firstWrite_ ? local_.lookup(firstWrite_->getResult(0)).getDefiningOp()
                                       : op);
    aten::Scope scope(beforeWrites, op->getLoc(), state_);
    for (const SymInt &size : sizes) {
      values.push_back(Expr(size).value());
      results_.push_back(marksOfWholeSize());
    }
    func::ReturnOp::create(builder_, op->getLoc(), values);
  }

  func::FuncOp function_;
  Block &body_;
  Mesh mesh_;
  OpBuilder builder_;
  aten::FunctionState state_;
  IRMapping local_;
  Attributes arguments_, results_;
  Operation *firstWrite_ = nullptr;
};

struct PartitionPass : impl::PartitionBase<PartitionPass> {
  using PartitionBase::PartitionBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isExternal() || !function->hasAttr(attr::mesh))
      return;
    Mesh mesh;
    if (failed(aten::reportErrors(function,
                                  [&] {
                                    mesh = {meshOf(function).ranks, rank};
                                    if (function->hasAttr(attr::rank))
                                      aten::refuse("is one rank's program already");
                                    if (rank < 0 || rank >= mesh.ranks)
                                      aten::refuse("expects a rank from 0 to ", mesh.ranks - 1,
                                                   ", but has ", mesh.rank);
                                  })) ||
        failed(Partitioner(function, mesh).run()))
      return signalPassFailure();
    IRRewriter rewriter(&getContext());
    (void)runRegionDCE(rewriter, function.getBody());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }
};

} // namespace
} // namespace atenc::dist
