#include "passes/formulas/PullBack.h"

#include "dialects/aten/rules/Common.h"
#include "passes/formulas/Expand.h"
#include "passes/formulas/Reduce.h"

using namespace mlir;

namespace atenc::aten {
namespace {

Expr zerosOf(const Expr &value) { return conformTo(0, value.meta()); }

/// Undoes the broadcast and the conversion that an op applied to `operand`.
Expr shareOf(const Expr &operand, const Expr &gradient) {
  Dims spread;
  int64_t added = gradient.rank() - operand.rank();
  for (int64_t dim : allDims(gradient.rank()))
    if (dim < added || operand.size(dim - added) == 1)
      spread.push_back(dim);
  return castTo(reshapeTo(sumOver(gradient, spread), operand.shape()), operand.dtype());
}

Expr throughGather(const Arguments &op, const Expr &gradient) {
  return primScatter(zerosOf(op.operand("source")), op.operandList("indices"), gradient,
                     op.operand("only_if"), "add", {}, op.attribute("wrap", false));
}

Expr throughPermute(const Arguments &op, const Expr &gradient) {
  Dims order = wrapDims(op.attribute<Dims>("dims"), gradient.rank()), inverse(order.size());
  for (auto [place, dim] : llvm::enumerate(order))
    inverse[dim] = static_cast<int64_t>(place);
  return permute(gradient, inverse);
}

/// The gradient of one operand of a primitive, before `shareOf`. Null stands for zeros.
Expr through(const Arguments &op, size_t position, const Expr &gradient) {
  StringRef name = op.schema().name.split('.').second;
  std::span<const Expr> in = op.operands();
  auto isOneOf = [&](std::initializer_list<StringRef> names) {
    return llvm::is_contained(names, name);
  };
  bool isFirst = position == 0;
  if (isOneOf({"floor", "ceil", "round", "trunc"}))
    return {};
  if (isOneOf({"_to_copy", "expand", "add"}) || (isFirst && isOneOf({"sub", "fmod"})))
    return gradient;
  if (isOneOf({"neg", "sub"}))
    return -gradient;
  if (name == "mul")
    return gradient * in[1 - position];
  if (name == "div" && isFirst)
    return gradient / in[1];
  if (name == "abs")
    return where(in[0] < 0, -gradient, gradient);
  if (name == "minimum")
    return where(eq(in[0] < in[1], isFirst), gradient, 0);
  if (name == "where")
    return position == 1 ? where(in[0], gradient, 0) : where(in[0], 0, gradient);
  if (name == "view")
    return reshapeTo(gradient, in[0].shape());
  if (name == "permute")
    return throughPermute(op, gradient);
  if (name == "slice")
    return sliceScatter(zerosOf(in[0]), gradient, op.attribute<int64_t>("dim", 0),
                        op.attribute<std::optional<SymInt>>("start"),
                        op.attribute<std::optional<SymInt>>("end"),
                        op.attribute<SymInt>("step", 1));
  if (name == "prim_reduce" && op.attribute<std::string>("combiner") == "add")
    return broadcastTo(gradient, in[0].shape());
  if (name == "prim_matmul")
    return isFirst ? primMatmul(gradient, matrixTranspose(in[1]))
                   : primMatmul(matrixTranspose(in[0]), gradient);
  if (name == "prim_gather" && isFirst)
    return throughGather(op, gradient);
  fail(StatusCode::Internal, "internal error: no derivative of ", name.str());
}

} // namespace

std::vector<Expr> pullBack(const Expr &gradient, const std::vector<Expr> &inputs,
                           function_ref<Expr(const std::vector<Expr> &)> forward) {
  // Copies mark where the forward formula starts and ends, because they survive its expansion.
  std::vector<Expr> starts;
  starts.reserve(inputs.size());
  for (const Expr &input : inputs)
    starts.push_back(toCopy(input, opmathDType(input.dtype())));
  Operation *first = starts.back().value().getDefiningOp();
  Expr end = toCopy(forward(starts));
  require(sameShape(gradient.shape(), end.shape()), "expects ", gradient, " to have shape ",
          end.shape(), ", but it has ", gradient.shape());
  Block::iterator last = std::next(end.value().getDefiningOp()->getIterator());
  expandFully(first->getIterator(), last, Scope::current().state());

  // Has an entry for each floating-point value that depends on the inputs.
  DenseMap<Value, Expr> gradients;
  for (const Expr &start : starts)
    gradients[start.value()] = {};
  SmallVector<Operation *> steps;
  for (Operation &op : llvm::make_range(std::next(first->getIterator()), last))
    if (llvm::any_of(op.getOperands(), [&](Value value) { return gradients.contains(value); }) &&
        isInexact(Expr(op.getResult(0)).dtype())) {
      gradients[op.getResult(0)] = {};
      steps.push_back(&op);
    }

  gradients[end.value()] = broadcastTo(widen(gradient), end.shape());
  for (Operation *step : llvm::reverse(steps)) {
    Arguments op(step);
    Expr ofResult = gradients.lookup(step->getResult(0));
    for (auto [position, operand] : llvm::enumerate(op.operands())) {
      auto sum = gradients.find(operand.value());
      if (Expr part = ofResult && sum != gradients.end() ? through(op, position, ofResult) : Expr())
        sum->second = sum->second ? sum->second + shareOf(operand, part) : shareOf(operand, part);
    }
  }
  for (Expr &start : starts) {
    Expr found = gradients.lookup(start.value());
    start = found ? found : zerosOf(start);
  }
  return starts;
}

} // namespace atenc::aten
