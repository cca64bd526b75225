#include "dialects/aten/ControlFlow.h"
#include "passes/placement/Passes.h"
#include "passes/placement/Placement.h"

namespace atenc {
#define GEN_PASS_DEF_RETARGET
#include "passes/placement/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {
namespace {

bool isOnDevice(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && tensor.getDevice() != hostDevice;
}

bool hasDimensions(Type type) {
  auto tensor = dyn_cast<TensorType>(type);
  return tensor && !tensor.getShape().empty();
}

bool isAllOnHost(func::FuncOp function) {
  WalkResult search = function.walk([](Operation *op) {
    return llvm::any_of(op->getResultTypes(), isOnDevice) ? WalkResult::interrupt()
                                                          : WalkResult::advance();
  });
  return !search.wasInterrupted() && llvm::none_of(function.getArgumentTypes(), isOnDevice);
}

/// For a graph that already uses a device: tensors on the CPU are there on purpose, and stay.
void replaceDevice(Operation *op, StringRef device) {
  for (const Parameter &parameter : schemaOf(op)->parameters)
    if (auto named = op->getAttrOfType<StringAttr>(parameter.name);
        parameter.kind == Parameter::Kind::Device && named && canonicalDevice(named) != hostDevice)
      setDeviceParameter(op, device);
  inferAgain(op);
}

/// For a graph that was all on the CPU: an op moves to the device if any of its operands did. An op
/// without tensor operands moves unless its result is 0-d.
void followOperands(Operation *op, StringRef device, Mover &mover) {
  bool hasTensors = llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>);
  if (hasTensors ? llvm::none_of(op->getOperandTypes(), isOnDevice)
                 : llvm::none_of(op->getResultTypes(), hasDimensions))
    return;
  // The final write to an input takes its value from any device.
  if (schemaOf(op)->isInPlace())
    return inferAgain(op);

  Arguments arguments(op);
  for (auto [position, operand] : llvm::enumerate(arguments.operands())) {
    bool mayStay = arguments.parameterOf(position).placement == Placement::HostScalar && operand &&
                   operand.rank() == 0;
    if (operand && operand.device() == hostDevice && !mayStay)
      op->setOperand(position, mover.move(operand.value(), device, op));
  }
  if (!hasTensors || op->hasAttr("device"))
    setDeviceParameter(op, device);
  inferAgain(op);
}

void setDevice(Value tensor, const std::string &device) {
  Meta meta = Meta::of(tensor.getType());
  meta.device = device;
  tensor.setType(meta.type(tensor.getContext()));
}

/// A region's arguments and results must have the same type on every control-flow path. So in a
/// graph that was all on the CPU, even the 0-d tensors among them move to the device.
void retypeRegions(func::FuncOp function, const std::string &device, bool wasOnHost) {
  function.walk([&](Operation *op) {
    if (!isa<CondOp, WhileLoopOp>(op))
      return;
    SmallVector<Value> values(op->getResults());
    for (Region &region : op->getRegions())
      llvm::append_range(values, region.getArguments());
    for (Value value : values)
      if (wasOnHost ? isa<TensorType>(value.getType()) : isOnDevice(value.getType()))
        setDevice(value, device);
  });
}

void moveAcrossRegions(func::FuncOp function, StringRef device, Mover &mover) {
  function.walk([&](Operation *op) {
    if (isa<YieldOp, WhileLoopOp>(op))
      for (OpOperand &operand : op->getOpOperands())
        if (Expr(operand.get()).device() == hostDevice)
          operand.set(mover.move(operand.get(), device, op));
  });
}

struct RetargetPass : impl::RetargetBase<RetargetPass> {
  using RetargetBase::RetargetBase;

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    const std::string target = canonicalDevice(device);
    if (target.empty()) {
      function.emitError("expects the name of a device to move to");
      return signalPassFailure();
    }
    bool wasOnHost = isAllOnHost(function);
    if (function.isExternal() || (wasOnHost && target == hostDevice))
      return;

    for (BlockArgument input : function.getArguments())
      if (wasOnHost ? hasDimensions(input.getType()) : isOnDevice(input.getType()))
        setDevice(input, target);
    retypeRegions(function, target, wasOnHost);
    Mover mover(function);
    auto retarget = [&](Operation *op) {
      wasOnHost ? followOperands(op, target, mover) : replaceDevice(op, target);
    };
    if (failed(forEachOp(function, retarget)))
      return signalPassFailure();
    if (wasOnHost &&
        failed(reportErrors(function, [&] { moveAcrossRegions(function, target, mover); })))
      return signalPassFailure();
    mover.eraseUnusedConstants();
    function.setType(FunctionType::get(&getContext(), function.front().getArgumentTypes(),
                                       function.back().getTerminator()->getOperandTypes()));
  }
};

} // namespace
} // namespace atenc::aten
