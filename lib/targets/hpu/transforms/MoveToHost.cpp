// After this pass, the only f64 values that device ops read are literals.

#include "dialects/aten/Builders.h"
#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/Warnings.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/ops/Sorting.h"
#include "lib/targets/hpu/Passes.h"
#include "passes/placement/Placement.h"

#include "mlir/Transforms/RegionUtils.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_MOVETOHOST
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;
using atenc::aten::Expr;
using atenc::aten::hostDevice;

namespace atenc::hpu {
namespace {

bool isF64(Value value) {
  Expr expr(value);
  return expr && expr.dtype() == DType::F64 && !expr.literal();
}

bool isOnDevice(Value value) { return Expr(value) && Expr(value).device() == deviceName; }

void retypeIfF64(Value value) {
  if (isF64(value) && isOnDevice(value))
    value.setType(
        aten::Meta{Expr(value).shape(), DType::F64, hostDevice.str()}.type(value.getContext()));
}

class HostMover {
public:
  explicit HostMover(func::FuncOp function)
      : function_(function), state_(function), mover_(function) {}

  LogicalResult run() {
    // Infer common dtypes up front: inference rejects an op once only some operands have moved.
    if (failed(aten::forEachOp(function_, [&](Operation *op) {
          if (aten::isElementary(op))
            commonDTypes_[op] = aten::infer(aten::Arguments(op)).commonDType;
        })))
      return failure();
    function_.walk([](Block *block) { llvm::for_each(block->getArguments(), retypeIfF64); });
    function_.walk([](Operation *op) {
      if (op->getNumRegions())
        llvm::for_each(op->getResults(), retypeIfF64);
    });
    if (failed(aten::forEachOp(function_, [&](Operation *op) { visit(op); })))
      return failure();

    Operation *results = function_.front().getTerminator();
    for (OpOperand &result : results->getOpOperands())
      if (Value original = originals_.lookup(result.get()))
        result.set(original);
    function_.setType(FunctionType::get(
        function_.getContext(), function_.front().getArgumentTypes(), results->getOperandTypes()));
    IRRewriter rewriter(function_.getContext());
    (void)runRegionDCE(rewriter, function_.getBody());

    warn("the hpu has no f64", needF64_);
    warn(concat("the hpu sorts rows of at most ", maxSortLength, " elements"), longSorts_);
    return success();
  }

private:
  using Names = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

  void visit(Operation *op) {
    // Skip host ops, whose operands are on the host already, unless the op crosses devices.
    auto isOnHost = [](Value value) { return Expr(value) && Expr(value).device() == hostDevice; };
    if (isa<aten::NumberOp, aten::PrimBindOp>(op) ||
        (llvm::any_of(op->getResults(), isOnHost) &&
         !isa<aten::ToCopyOp, aten::CopyInPlaceOp>(op) &&
         llvm::none_of(op->getOperands(),
                       [](Value value) { return Expr(value) && Expr(value).isNumber(); })))
      return;
    OpBuilder builder(op);
    aten::Scope scope(builder, aten::locationOfParts(op), state_);

    if (auto sort = dyn_cast<aten::PrimSortOp>(op);
        sort && !isF64(sort.getSelf()) &&
        Expr(sort.getSelf()).size(-1).range().max > maxSortLength) {
      longSorts_.insert(aten::nameWithSource(op));
      return move(op, builder);
    }
    if (llvm::any_of(op->getResults(), isOnDevice))
      roundOperands(op);
    if (llvm::none_of(op->getResults(), isF64) && llvm::none_of(op->getOperands(), isF64) &&
        commonDTypes_.lookup(op) != DType::F64)
      return;
    if (computesForDevice(op))
      needF64_.insert(aten::nameWithSource(op));
    move(op, builder);
  }

  /// An f64 operand of an op that computes in another dtype is converted first, as the op would.
  void roundOperands(Operation *op) {
    std::optional<DType> dtype = commonDTypes_.lookup(op);
    if (isa<aten::ToCopyOp, aten::CopyInPlaceOp>(op))
      dtype = Expr(op->getResult(0)).dtype();
    if (!dtype || dtype == DType::F64 ||
        (isa<aten::ToCopyOp>(op) && Expr(op->getOperand(0)).rank()))
      return;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isF64(operand.get()))
        continue;
      // Widening to f64 is exact, so an `item()` of a device tensor can be converted on the device.
      Value item = items_.lookup(operand.get());
      operand.set(item ? aten::toCopy(aten::view(item, {}), dtype).value()
                       : toDevice(aten::toCopy(operand.get(), dtype, hostDevice.str()).value()));
    }
  }

  /// Whether moving `op` merits a warning. Host scalars and Python's own arithmetic do not.
  static bool computesForDevice(Operation *op) {
    if (isa<aten::WeightOp>(op) || llvm::none_of(op->getResults(), isOnDevice))
      return false;
    auto counts = [](Value value) {
      return Expr(value) && (Expr(value).rank() > 0 || (isOnDevice(value) && !isF64(value)));
    };
    return llvm::any_of(op->getOperands(), counts) || llvm::any_of(op->getResults(), counts);
  }

  void move(Operation *op, OpBuilder &builder) {
    if (auto item = dyn_cast<aten::ItemOp>(op); item && isOnDevice(item.getSelf()))
      items_[item] = item.getSelf();
    bool wasOnDevice = llvm::any_of(op->getResults(), isOnDevice);
    for (OpOperand &operand : op->getOpOperands())
      operand.set(onHost(operand.get(), op));
    if (wasOnDevice)
      aten::setDeviceParameter(op, hostDevice);
    aten::inferAgain(op);

    builder.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      if (isF64(result) || !(wasOnDevice || Expr(result).isNumber()))
        continue;
      auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
      Value copy = toDevice(result);
      for (OpOperand *use : uses)
        use->set(copy);
    }
  }

  Value toDevice(Value value) {
    Expr tensor = Expr(value).isNumber() ? aten::toCopy(value, {}, hostDevice.str()) : value;
    Expr copy = aten::toCopy(tensor, {}, deviceName.str());
    copy = Expr(value).isNumber() ? aten::item(copy) : copy;
    originals_[copy.value()] = value;
    return copy.value();
  }

  Value onHost(Value value, Operation *user) {
    if (Value original = originals_.lookup(value))
      return original;
    if (!Expr(value) || isF64(value) || Expr(value).literal())
      return value;
    // Recompute numbers and iotas on the host: fusion would compute a number on its operands'
    // device, and an iota is not worth a transfer.
    Operation *producer = value.getDefiningOp();
    if (producer && aten::schemaOf(producer) &&
        (Expr(value).isNumber() || isa<aten::PrimIotaOp>(producer))) {
      Operation *copy = OpBuilder(producer).clone(*producer);
      for (OpOperand &operand : copy->getOpOperands())
        operand.set(onHost(operand.get(), user));
      aten::setDeviceParameter(copy, hostDevice);
      aten::inferAgain(copy);
      return copy->getResult(0);
    }
    return isOnDevice(value) ? mover_.move(value, hostDevice, user) : value;
  }

  void warn(const std::string &reason, const Names &names) {
    if (!names.empty())
      emitWarning(function_.getLoc())
          << reason << ", so these ops run on the host: " << llvm::join(names, ", ");
  }

  func::FuncOp function_;
  aten::FunctionState state_;
  aten::Mover mover_;
  DenseMap<Operation *, std::optional<DType>> commonDTypes_;
  /// `originals_` maps a device copy to its host value; `items_` maps an `item()` to its tensor.
  DenseMap<Value, Value> originals_, items_;
  Names needF64_, longSorts_;
};

struct MoveToHostPass : impl::MoveToHostBase<MoveToHostPass> {
  void runOnOperation() override {
    if (!getOperation().isExternal() && failed(HostMover(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc::hpu
