// The loads of a kernel, and the indices that come from gathers and scatters.

#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/Diagnostics.h"
#include "passes/fusion/ScalarOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using atenc::aten::Expr;
using Test = mlir::arith::CmpIPredicate;

namespace atenc::fusion {

Value KernelBuilder::bufferOf(Value tensor) {
  // Writes to inputs come last, one after the other, so they may not read what any of them writes.
  if (isa<aten::CopyInPlaceOp>(root_) && plan_.isMutated(tensor))
    store(root_->getOperand(1).getDefiningOp());
  Value &buffer = buffers_[tensor];
  if (!buffer) {
    MLIRContext *context = tensor.getContext();
    auto type =
        kernel::BufferType::get(context, kernel::elementTypeOf(Expr(tensor).dtype(), context),
                                spanOf(Expr(tensor).shape(), plan_.stridesOf(tensor)));
    buffer = body_->insertArgument(buffers_.size() - 1, type, builder_.getLoc());
  }
  return buffer;
}

Value KernelBuilder::load(Value tensor, const Shape &index) {
  SymInt position = linearize(index, plan_.stridesOf(tensor));
  bool readsWhatItWrites = isa<aten::CopyInPlaceOp>(root_) && tensor == root_->getOperand(0) &&
                           index == writtenIndex_ && !reduction_;
  Value buffer = readsWhatItWrites ? output_ : bufferOf(tensor);
  return kernel::LoadOp::create(builder_, buffer, valueOf(position), assumedBy(index));
}

Value KernelBuilder::computeGather(aten::PrimGatherOp gather, const Shape &index) {
  Value onlyIf = Expr(gather.getOnlyIf()) ? operandElement(gather.getOnlyIf(), index) : Value();
  CheckedIndex source = checkIndices(gather, gather.getIndices(), index, onlyIf);
  Value otherwise =
      Expr(gather.getOtherwise()) ? operandElement(gather.getOtherwise(), index) : Value();

  llvm::SaveAndRestore skips(skipsElements_, true);
  Value value = element(gather.getSource(), source.index);
  // A failed check ends the run, so the result need not hide what it read.
  Value taken = makesChecks(gather) ? onlyIf : both(onlyIf, source.inRange);
  return taken && otherwise ? builder_.createOrFold<arith::SelectOp>(taken, value, otherwise)
                            : value;
}

std::pair<SymInt, KernelBuilder::Assumption>
KernelBuilder::readIndex(Value tensor, const Shape &index, const SymInt &size, bool wraps) {
  std::optional<SymInt> known = symbolicElement(tensor, broadcastIndex(tensor, index));
  if (known && wraps)
    known = choose(lt(*known, 0), *known + size, *known);
  if (known && ge(*known, 0).isTrue() && lt(*known, size).isTrue())
    return {*known, {}};

  Value data =
      known ? valueOf(*known)
            : convert(builder_, operandElement(tensor, index), Expr(tensor).dtype(), DType::I64);
  if (!known && wraps)
    data = arith::SelectOp::create(builder_,
                                   arith::CmpIOp::create(builder_, Test::slt, data, valueOf(0)),
                                   arith::AddIOp::create(builder_, data, valueOf(size)), data);
  // As unsigned, a negative index is too large.
  Value holds = builder_.createOrFold<arith::CmpIOp>(Test::ult, data, valueOf(size));
  // An index made of assumed ones is in range only if they are.
  if (known)
    holds = both(holds, assumedBy({*known}));
  return {SymInt::index(concat("v", assumptions_.size()), size), {known, data, holds}};
}

KernelBuilder::CheckedIndex KernelBuilder::checkIndices(Operation *op, ValueRange indices,
                                                        const Shape &index, Value onlyIf) {
  const Shape &shape = Expr(op->getOperand(0)).shape();
  bool wraps = aten::Arguments(op).attribute("wrap", false);
  CheckedIndex checked;
  for (auto [dim, tensor, size] : llvm::enumerate(indices, shape)) {
    auto [position, assumption] = readIndex(tensor, index, size, wraps);
    checked.index.push_back(position);
    if (!assumption.holds)
      continue;
    checked.inRange = both(checked.inRange, assumption.holds);
    if (position.atom())
      assumptions_.emplace(position.atom()->name, assumption);
    if (!makesChecks(op))
      continue;
    std::string message = op->getAttrOfType<StringAttr>("error").str();
    if (size_t at = message.find("{dim}"); at != std::string::npos)
      message.replace(at, std::strlen("{dim}"), std::to_string(dim));
    Value holds = assumption.holds;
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
  for (const auto &entry : assumptions_)
    if (llvm::any_of(index, [&](const SymInt &part) { return part.dependsOn(entry.first); }))
      holds = both(holds, entry.second.holds);
  return holds;
}

SymInt KernelBuilder::resolve(const SymInt &expression) const {
  if (assumptions_.empty())
    return expression;
  return expression.substitute([&](const Atom &atom) -> std::optional<SymInt> {
    auto found = assumptions_.find(atom.name);
    if (found == assumptions_.end() || !found->second.expression)
      return std::nullopt;
    return resolve(*found->second.expression);
  });
}

Value KernelBuilder::valueOf(const SymInt &expression) {
  SymInt resolved = resolve(expression);
  if (std::optional<int64_t> constant = resolved.constant())
    return arith::ConstantIntOp::create(builder_, *constant, 64);
  nest_.splitToSimplify(resolved);
  SmallVector<StringRef> names;
  SmallVector<Value> values;
  for (const auto &[name, assumption] : assumptions_) {
    if (resolved.dependsOn(name)) {
      names.push_back(name);
      values.push_back(assumption.data);
    }
  }
  return kernel::IndexOp::create(builder_, resolved, builder_.getStrArrayAttr(names), values);
}

/// Null stands for true.
Value KernelBuilder::both(Value lhs, Value rhs) {
  if (!lhs || !rhs || lhs == rhs)
    return lhs ? lhs : rhs;
  return builder_.createOrFold<arith::AndIOp>(lhs, rhs);
}

} // namespace atenc::fusion
