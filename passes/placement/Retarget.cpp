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

/// In a graph that has a device, whatever is on the CPU is meant to be.
void replaceDevice(Operation *op, StringRef device) {
  for (const Parameter &parameter : schemaOf(op)->parameters)
    if (auto named = op->getAttrOfType<StringAttr>(parameter.name);
        parameter.kind == Parameter::Kind::Device && named && canonicalDevice(named) != hostDevice)
      setDeviceParameter(op, device);
  inferAgain(op);
}

/// In a graph that was all on the CPU, an op follows its operands. One that has none moves unless
/// it makes a scalar.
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

/// What enters or leaves a region has one type whichever way the run goes. So in a graph that was
/// all on the CPU, even the scalars among those move.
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
