#include "dialects/kernel/analysis/Rewriting.h"

#include "dialects/aten/Expr.h"

using namespace mlir;

namespace atenc::kernel {

Point pointIn(const Loops &loops, const SymInt &position) {
  Point point;
  for (auto [loop, index] : llvm::zip(loops, delinearize(position, extentsOf(loops))))
    point[loop.name] = index;
  return point;
}

SymInt at(const SymInt &expression, const Point &point) {
  return expression.substitute([&](const Atom &atom) -> std::optional<SymInt> {
    auto found = point.find(atom.name);
    return found == point.end() ? std::nullopt : std::optional(found->second);
  });
}

void moveTo(Operation *op, const Point &point) {
  updateExpressions(op, [&](const SymInt &expression) { return at(expression, point); });
}

Value inputBehind(Value buffer) {
  auto argument = dyn_cast<BlockArgument>(buffer);
  if (!argument)
    return nullptr;
  ValueRange inputs = cast<CallOp>(argument.getOwner()->getParentOp()).getInputs();
  return argument.getArgNumber() < inputs.size() ? inputs[argument.getArgNumber()] : nullptr;
}

Value addInput(CallOp call, Value tensor) {
  aten::Expr dense(tensor);
  MLIRContext *context = call.getContext();
  call.getInputsMutable().append(tensor);
  auto type = BufferType::get(context, elementTypeOf(dense.dtype(), context), dense.numel());
  return call.getBody()->insertArgument(call.getInputs().size() - 1, type, call.getLoc());
}

} // namespace atenc::kernel
