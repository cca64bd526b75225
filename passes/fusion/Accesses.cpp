// The loads of a kernel, and the indices that come from gathers and scatters.

#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/Diagnostics.h"
#include "passes/fusion/ScalarOps.h"

using namespace mlir;
using atenc::aten::Expr;
using Test = mlir::arith::CmpIPredicate;

namespace atenc::fusion {

kernel::BufferType KernelBuilder::bufferTypeOf(Value tensor) const {
  MLIRContext *context = tensor.getContext();
  return kernel::BufferType::get(context, kernel::elementTypeOf(Expr(tensor).dtype(), context),
                                 spanOf(Expr(tensor).shape(), plan_.stridesOf(tensor)));
}

Value KernelBuilder::bufferOf(Value tensor) {
  Value &buffer = buffers_[tensor];
  if (!buffer)
    buffer = body_->insertArgument(buffers_.size() - 1, bufferTypeOf(tensor), builder_.getLoc());
  return buffer;
}

Value KernelBuilder::load(Value tensor, const Shape &index) {
  SymInt position = linearize(index, plan_.stridesOf(tensor));
  Value buffer = isOverwritten(tensor, index) && !reduction_ ? output_ : bufferOf(tensor);
  return kernel::LoadOp::create(builder_, buffer, valueOf(position), assumedBy(index));
}

Value KernelBuilder::computeGather(aten::PrimGatherOp gather, const Shape &index) {
  Value onlyIf = Expr(gather.getOnlyIf()) ? operandElement(gather.getOnlyIf(), index) : Value();
  CheckedIndex source = checkIndices(gather, gather.getIndices(), index, onlyIf);
  Value otherwise =
      Expr(gather.getOtherwise()) ? operandElement(gather.getOtherwise(), index) : Value();

  Value value = element(gather.getSource(), source.index);
  // A failed check ends the run, so a checked gather need not mask an out-of-range read.
  Value taken = makesChecks(gather) ? onlyIf : both(onlyIf, source.inRange);
  return taken && otherwise ? builder_.createOrFold<arith::SelectOp>(taken, value, otherwise)
                            : value;
}

KernelBuilder::AssumedIndex KernelBuilder::readIndex(Operation *op, Value tensor,
                                                     const Shape &index,
                                                     const std::optional<SymInt> &known,
                                                     const SymInt &size) {
  Value data =
      known ? valueOf(*known)
            : convert(builder_, operandElement(tensor, index), Expr(tensor).dtype(), DType::I64);
  if (!known && aten::Arguments(op).attribute("wrap", false))
    data = arith::SelectOp::create(builder_,
                                   arith::CmpIOp::create(builder_, Test::slt, data, valueOf(0)),
                                   arith::AddIOp::create(builder_, data, valueOf(size)), data);
  // One unsigned comparison tests both bounds, because a negative index becomes too large.
  Value holds = builder_.createOrFold<arith::CmpIOp>(Test::ult, data, valueOf(size));
  // An index computed from indices that are assumed to be in range is valid only if they are.
  if (known)
    holds = both(holds, assumedBy({*known}));
  return {data, holds};
}

KernelBuilder::CheckedIndex KernelBuilder::checkIndices(Operation *op, ValueRange indices,
                                                        const Shape &index, Value onlyIf) {
  const Shape &shape = Expr(op->getOperand(0)).shape();
  CheckedIndex checked;
  for (auto [dim, tensor, size] : llvm::enumerate(indices, shape)) {
    std::optional<SymInt> known = knownIndex(op, tensor, index, size);
    if (isInRange(known, size)) {
      checked.index.push_back(*known);
      continue;
    }
    AssumedIndex assumed = readIndex(op, tensor, index, known, size);
    if (const Atom *name = checked.index.emplace_back(assumeInRange(known, size)).atom())
      assumedIndices_.emplace(name->name, assumed);
    checked.inRange = both(checked.inRange, assumed.isInRange);
    if (!makesChecks(op))
      continue;
    std::string message = op->getAttrOfType<StringAttr>("error").str();
    if (size_t at = message.find("{dim}"); at != std::string::npos)
      message.replace(at, std::strlen("{dim}"), std::to_string(dim));
    Value holds = assumed.isInRange;
    if (onlyIf)
      holds =
          arith::SelectOp::create(builder_, onlyIf, holds, constantOf(builder_, 1, DType::Bool));
    Value given =
        convert(builder_, operandElement(tensor, index), Expr(tensor).dtype(), DType::I64);
    kernel::CheckOp::create(builder_, holds, given, valueOf(size), message);
  }
  checked_.insert(op);
  return checked;
}

Value KernelBuilder::assumedBy(const Shape &index) {
  Value holds;
  for (const auto &entry : assumedIndices_)
    if (llvm::any_of(index, [&](const SymInt &part) { return part.dependsOn(entry.first); }))
      holds = both(holds, entry.second.isInRange);
  return holds;
}

Value KernelBuilder::valueOf(const SymInt &expression) {
  SymInt resolved = resolve(expression);
  if (std::optional<int64_t> constant = resolved.constant())
    return arith::ConstantIntOp::create(builder_, *constant, 64);
  SmallVector<StringRef> names;
  SmallVector<Value> values;
  for (const auto &[name, assumed] : assumedIndices_) {
    if (resolved.dependsOn(name)) {
      names.push_back(name);
      values.push_back(assumed.value);
    }
  }
  return kernel::IndexOp::create(builder_, resolved, builder_.getStrArrayAttr(names), values);
}

/// `lhs && rhs`, where a null value means true.
Value KernelBuilder::both(Value lhs, Value rhs) {
  if (!lhs || !rhs || lhs == rhs)
    return lhs ? lhs : rhs;
  return builder_.createOrFold<arith::AndIOp>(lhs, rhs);
}

} // namespace atenc::fusion
