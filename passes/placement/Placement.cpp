#include "passes/placement/Placement.h"

#include "dialects/aten/ops/Primitives.h"

using namespace mlir;

namespace atenc::aten {

/// Whether `value` is a literal, or a tensor made from one by conversions and copies alone.
static bool isConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return op && schemaOf(op) && schemaOf(op)->makesConstant &&
         llvm::all_of(op->getOperands(), isConstant);
}

LogicalResult forEachOp(func::FuncOp function, function_ref<void(Operation *)> body) {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (schemaOf(op))
      ops.push_back(op);
  });
  bool isFunctional = function->hasAttr(attr::functional);
  for (Operation *op : ops) {
    auto visit = [&] {
      if (schemaOf(op)->isInPlace() && !isFunctional)
        refuse("writes in place, so --aten-functionalize must run first");
      body(op);
    };
    if (failed(reportErrors(op, visit)))
      return failure();
  }
  return success();
}

SmallVector<size_t> operandsLeftOnHost(const Arguments &arguments) {
  SmallVector<size_t> positions;
  for (auto [position, operand] : llvm::enumerate(arguments.operands())) {
    Placement placement = arguments.parameterOf(position).placement;
    if (operand && operand.device() == hostDevice &&
        (placement == Placement::HostScalar || placement == Placement::Host))
      positions.push_back(position);
  }
  if (positions.empty())
    return {};
  std::string device = canonicalDevice(infer(arguments).device);
  if (device.empty() || device == hostDevice)
    return {};
  return positions;
}

void setDeviceParameter(Operation *op, StringRef device) {
  for (const Parameter &parameter : schemaOf(op)->parameters)
    if (parameter.kind == Parameter::Kind::Device)
      op->setAttr(parameter.name, StringAttr::get(op->getContext(), device));
}

void inferAgain(Operation *op) {
  for (auto [result, type] :
       llvm::zip_equal(op->getResults(), infer(Arguments(op)).types(op->getContext())))
    result.setType(type);
}

Value Mover::move(Value value, StringRef device, Operation *user) {
  std::pair key(value, StringAttr::get(value.getContext(), device));
  if (Value known = moved_.lookup(key))
    return known;
  Value moved;
  if (isConstant(value)) {
    moved = rebuild(value.getDefiningOp(), device, user);
  } else {
    OpBuilder builder(value.getContext());
    builder.setInsertionPointAfterValue(value);
    Scope scope(builder, locationOfParts(user), state_);
    moved = toCopy(value, std::nullopt, device.str()).value();
  }
  return moved_[key] = moved;
}

Value Mover::rebuild(Operation *constant, StringRef device, Operation *user) {
  OpBuilder builder(constant);
  Operation *copy = builder.clone(*constant);
  for (OpOperand &operand : copy->getOpOperands())
    if (isa<TensorType>(operand.get().getType()))
      operand.set(move(operand.get(), device, user));
  setDeviceParameter(copy, device);
  inferAgain(copy);
  rebuilt_.insert(constant);
  return copy->getResult(0);
}

void Mover::eraseUnusedConstants() {
  // Erase in reverse: users come after their operands, which may then become unused too.
  for (Operation *op : llvm::reverse(rebuilt_))
    if (op->use_empty())
      op->erase();
  rebuilt_.clear();
  moved_.clear();
}

} // namespace atenc::aten
