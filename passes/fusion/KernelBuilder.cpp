#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/rules/Common.h"
#include "passes/fusion/ScalarOps.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {

KernelBuilder::KernelBuilder(KernelPlan &kernel, FusionPlan &plan)
    : KernelWalk(kernel.root, plan, kernel.nest, kernel.group), inner_(kernel.inner),
      builder_(aten::locationOfParts(root_), root_->getContext()) {
  top_.block = body_.get();
  builder_.setInsertionPointToEnd(top_.block);
}

kernel::CallOp KernelBuilder::build() {
  Value into = roleOf(root_) == Role::Update ? destination() : Value();
  output_ = body_->addArgument(bufferTypeOf(destination()), builder_.getLoc());
  if (std::optional<Shape> index = addDomain()) {
    if (auto scatter = dyn_cast<aten::PrimScatterOp>(root_))
      buildScatter(scatter, *index);
    else
      buildStore(into ? root_->getOperand(1) : destination(), *index);
  }
  return finish(into);
}

void KernelBuilder::buildStore(Value value, const Shape &index) {
  Value stored = convert(builder_, operandElement(value, index), Expr(value).dtype(),
                         Expr(destination()).dtype());
  Value position = valueOf(linearize(index, plan_.stridesOf(destination())));
  kernel::StoreOp::create(builder_, stored, output_, position, nullptr);
}

void KernelBuilder::buildScatter(aten::PrimScatterOp scatter, const Shape &index) {
  Value onlyIf = Expr(scatter.getOnlyIf()) ? operandElement(scatter.getOnlyIf(), index) : Value();
  CheckedIndex target = checkIndices(scatter, scatter.getIndices(), index, onlyIf);
  Value predicate = both(onlyIf, target.inRange);
  Value position = valueOf(linearize(target.index, plan_.stridesOf(scatter.getSelf())));
  Value value = operandElement(scatter.getSource(), index);
  if (std::optional<std::string> combiner = scatter.getCombiner()) {
    Value old = kernel::LoadOp::create(builder_, output_, position, predicate);
    value = buildCombination(builder_, *combiner, Expr(scatter.getSelf()).dtype(), old, value);
  }
  kernel::StoreOp::create(builder_, value, output_, position, predicate);
}

kernel::CallOp KernelBuilder::finish(Value into) {
  if (!inner_.empty())
    sinkIntoSweep();
  OpBuilder detached(root_->getContext());
  auto call =
      kernel::CallOp::create(detached, aten::locationOfParts(root_), root_->getResult(0).getType(),
                             llvm::to_vector(buffers_.keys()), into, without(domain_, inner_),
                             isOrdered(), nullptr, /*device=*/nullptr);
  // A kernel with a matmul takes the matmul's location, not that of the epilogue's last op.
  for (auto contract : body_->getOps<kernel::ContractOp>())
    call->setLoc(contract.getLoc());
  call.getRegion().push_back(body_.release());
  return call;
}

Value KernelBuilder::operandElement(Value operand, const Shape &index) {
  return element(operand, broadcastIndex(operand, index));
}

Value KernelBuilder::element(Value tensor, const Shape &index) {
  // An empty tensor is only read by a loop that never runs, or at an out-of-range index.
  if (Expr(tensor).numel() == 0)
    return constantOf(builder_, 0, Expr(tensor).dtype());
  for (Scope *known : {&scope(), &top_})
    if (auto found = known->elements.find(tensor); found != known->elements.end())
      for (const auto &[at, value] : found->second)
        if (at == index)
          return value;

  Operation *op = tensor.getDefiningOp();
  Value value;
  if (op && group_.mayInline(op)) {
    Location outer = builder_.getLoc();
    builder_.setLoc(aten::locationOfParts(op));
    value = compute(op, index);
    builder_.setLoc(outer);
  } else {
    value = load(tensor, index);
  }
  scope().elements[tensor].emplace_back(index, value);
  return value;
}

Value KernelBuilder::compute(Operation *op, const Shape &index) {
  switch (roleOf(op)) {
  case Role::View:
    return element(op->getOperand(0), indexThroughView(op, index));
  case Role::Generator: {
    auto number = dyn_cast<aten::NumberOp>(op);
    if (!number)
      return valueOf(index[0]);
    aten::Scalar value = number.getValue();
    if (std::optional<SymInt> integer = value.asInteger())
      return convert(builder_, valueOf(*integer), DType::I64, value.dtype());
    return constantOf(builder_, value.asDouble().value_or(0), DType::F64);
  }
  case Role::Pointwise:
    return computePointwise(op, index);
  case Role::Gather:
    return computeGather(cast<aten::PrimGatherOp>(op), index);
  case Role::Reduction:
    return computeReduction(cast<aten::PrimReduceOp>(op), index);
  case Role::Scan:
    return computeScan(op, index);
  case Role::Contraction:
    return computeContraction(op, index);
  default:
    llvm_unreachable("the plan stores every other op");
  }
}

Value KernelBuilder::computePointwise(Operation *op, const Shape &index) {
  SmallVector<Value> elements;
  for (Value operand : op->getOperands())
    elements.push_back(operandElement(operand, index));
  if (auto check = dyn_cast<aten::PrimCheckOp>(op)) {
    kernel::CheckOp::create(builder_, elements[1], valueOf(0), valueOf(0), check.getError());
    checked_.insert(op);
    return elements[0];
  }
  if (isa<aten::ToCopyOp, aten::ItemOp>(op))
    return convert(builder_, elements[0], Expr(op->getOperand(0)).dtype(),
                   Expr(op->getResult(0)).dtype());
  return buildScalarOp(builder_, op, elements);
}

} // namespace atenc::fusion
