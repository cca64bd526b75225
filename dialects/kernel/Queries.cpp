// What passes and targets ask about kernels.

#include "dialects/kernel/Kernel.h"

#include "dialects/aten/ControlFlow.h"
#include "runtime/base/Error.h"

#include <map>

using namespace mlir;

namespace atenc::kernel {

SymInt volumeOf(const Loops &loops) { return numel(extentsOf(loops)); }

Shape extentsOf(const Loops &loops) {
  Shape extents;
  for (const Loop &loop : loops)
    extents.push_back(loop.extent);
  return extents;
}

SymInt positionIn(const Loops &loops) {
  SymInt position = 0;
  for (const Loop &loop : loops)
    position = position * loop.extent + loop.index();
  return position;
}

Loops withLast(Loops loops, size_t position) {
  auto moved = loops.begin() + static_cast<std::ptrdiff_t>(position);
  std::rotate(moved, moved + 1, loops.end());
  return loops;
}

Loops loopsUsedBy(const Shape &index, const Loops &loops) {
  Loops used;
  llvm::copy_if(loops, std::back_inserter(used), [&](const Loop &loop) {
    return llvm::any_of(index, [&](const SymInt &part) { return part.dependsOn(loop.name); });
  });
  return used;
}

Type elementTypeOf(DType dtype, MLIRContext *context) {
  Builder builder(context);
  switch (dtype) {
  case DType::Bool:
    return builder.getI1Type();
  case DType::F16:
    return builder.getF16Type();
  case DType::BF16:
    return builder.getBF16Type();
  case DType::F32:
    return builder.getF32Type();
  case DType::F64:
    return builder.getF64Type();
  default:
    return builder.getIntegerType(8 * bytesOf(dtype));
  }
}

int64_t typicalValue(const SymInt &size) {
  constexpr int64_t typicalSize = 64;
  Result<int64_t> value = guarded([&] {
    return size.evaluate(
        [](const Atom &atom) { return std::clamp(+typicalSize, atom.range.min, atom.range.max); });
  });
  return value ? *value : typicalSize;
}

SymInt indexInto(ContractOp contract, unsigned operand) {
  return aten::decode<SymInt>(contract->getAttr(contract.getIndexAttrName(operand)));
}

void updateExpressions(Operation *op, function_ref<SymInt(const SymInt &)> update) {
  MLIRContext *context = op->getContext();
  SmallVector<Operation *> ops;
  op->walk([&](Operation *nested) { ops.push_back(nested); });
  for (Operation *nested : ops) {
    if (auto index = dyn_cast<IndexOp>(nested))
      index.setExpressionAttr(aten::encode(context, update(index.getExpression())));
    if (auto contract = dyn_cast<ContractOp>(nested))
      for (unsigned operand : llvm::seq(contract.getNumOperands()))
        contract->setAttr(contract.getIndexAttrName(operand),
                          aten::encode(context, update(indexInto(contract, operand))));
  }
}

std::vector<SymInt> expressionsIn(Operation *op) {
  std::vector<SymInt> expressions;
  op->walk([&](Operation *nested) {
    if (auto index = dyn_cast<IndexOp>(nested))
      expressions.push_back(index.getExpression());
    if (auto contract = dyn_cast<ContractOp>(nested))
      for (unsigned operand : llvm::seq(contract.getNumOperands()))
        expressions.push_back(indexInto(contract, operand));
  });
  return expressions;
}

std::vector<SymInt> sizesUsedBy(CallOp call) {
  std::vector<SymInt> expressions = expressionsIn(call);
  std::vector<std::string> locals;
  auto addLoops = [&](const Loops &loops) {
    for (const Loop &loop : loops) {
      expressions.push_back(loop.extent);
      locals.push_back(loop.name);
    }
  };
  call.walk([&](Operation *op) {
    if (auto each = dyn_cast<CallOp>(op))
      addLoops(each.getDomain());
    if (auto sweep = dyn_cast<SweepOp>(op))
      addLoops(sweep.getLoops());
    if (auto contract = dyn_cast<ContractOp>(op))
      addLoops(contract.getLoops());
    if (auto index = dyn_cast<IndexOp>(op))
      for (StringRef name : index.getNames().getAsValueRange<StringAttr>())
        locals.push_back(name.str());
  });
  for (Type buffer : call.getBody()->getArgumentTypes())
    expressions.push_back(cast<BufferType>(buffer).getExtent());

  std::map<std::string, SymInt> sizes;
  for (const SymInt &expression : expressions)
    for (const SymInt &symbol : expression.symbols())
      if (!llvm::is_contained(locals, symbol.atom()->name))
        sizes.emplace(symbol.atom()->name, symbol);
  auto values = llvm::make_second_range(sizes);
  return {values.begin(), values.end()};
}

void dropUnusedInputs(CallOp call) {
  for (unsigned input = call.getInputs().size(); input-- > 0;) {
    if (call.getBody()->getArgument(input).use_empty()) {
      call.getBody()->eraseArgument(input);
      call.getInputsMutable().erase(input);
    }
  }
}

StringRef deviceOf(Value value) {
  if (auto group = value.getDefiningOp<GroupOp>())
    return group.getDevice();
  if (auto launch = value.getDefiningOp<LaunchOp>())
    return launch.getDevice();
  if (auto tensor = dyn_cast<aten::TensorType>(value.getType()))
    return tensor.getDevice();
  if (auto call = value.getDefiningOp<CallOp>())
    return call.getDevice().value_or(aten::hostDevice);
  auto transfer = value.getDefiningOp<TransferOp>();
  return transfer ? transfer.getTo() : StringRef(aten::hostDevice);
}

std::vector<CallOp> kernelsOn(Operation *op, StringRef device) {
  std::vector<CallOp> calls;
  op->walk<WalkOrder::PreOrder>([&](CallOp call) {
    if (deviceOf(call) == device)
      calls.push_back(call);
    return WalkResult::skip();
  });
  return calls;
}

SmallVector<unsigned> hostInputsOf(CallOp call) {
  SmallVector<unsigned> positions;
  for (auto [position, input] : llvm::enumerate(call.getInputs()))
    if (deviceOf(input) != deviceOf(call))
      positions.push_back(position);
  return positions;
}

bool isWritten(Value tensor) {
  if (Operation *weight = tensor.getDefiningOp(); weight && weight->hasAttr(aten::attr::state))
    return true;
  return llvm::any_of(tensor.getUses(), [&](OpOperand &use) {
    if (auto launch = dyn_cast<LaunchOp>(use.getOwner()))
      return llvm::is_contained(launch.getWrites(), use.getOperandNumber());
    if (auto loop = dyn_cast<aten::WhileLoopOp>(use.getOwner()))
      return isWritten(loop.getBody().getArgument(use.getOperandNumber()));
    auto call = dyn_cast<CallOp>(use.getOwner());
    return call && call.getInto() == tensor;
  });
}

SmallVector<CheckOp> checksOf(CallOp call) {
  SmallVector<CheckOp> checks;
  call.walk([&](CheckOp check) { checks.push_back(check); });
  return checks;
}

int64_t numberOf(CheckOp check) {
  SmallVector<CheckOp> checks = checksOf(check->getParentOfType<CallOp>());
  return 1 + (llvm::find(checks, check) - checks.begin());
}

std::string codeKeyOf(CallOp call) {
  // Types and attributes are unique within a context, so their addresses identify them.
  std::string key;
  llvm::raw_string_ostream stream(key);
  DenseMap<Value, size_t> numbers;
  auto define = [&](Value value) {
    numbers.try_emplace(value, numbers.size());
    stream << value.getType().getAsOpaquePointer();
  };
  stream << call.getDomainAttr().getAsOpaquePointer() << call.getOrdered() << !call.getInto();
  for (NamedAttribute decision : call->getDiscardableAttrs())
    if (decision.getName() != runsWithNextAttr)
      stream << decision.getName().getAsOpaquePointer() << decision.getValue().getAsOpaquePointer();
  for (unsigned position : hostInputsOf(call))
    stream << '@' << position;
  llvm::for_each(call.getBody()->getArguments(), define);
  call.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    stream << ';' << op->getName().getAsOpaquePointer();
    if (!isa<CheckOp>(op))
      stream << op->getAttrDictionary().getAsOpaquePointer();
    for (Value operand : op->getOperands())
      stream << ',' << numbers.lookup(operand);
    llvm::for_each(op->getResults(), define);
    if (auto nested = dyn_cast<CallOp>(op)) {
      llvm::for_each(nested.getBody()->getArguments(), define);
      stream << '{' << nested.getBody()->getOperations().size();
    }
  });
  return key;
}

} // namespace atenc::kernel
