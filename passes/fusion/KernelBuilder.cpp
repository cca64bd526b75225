#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/rules/Common.h"
#include "passes/fusion/ScalarOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {

/// Above this cost, computing a value more than once is dearer than storing it.
static constexpr int maxRecomputedCost = 6;
static constexpr size_t maxAccessesOfOneOp = 8;
static constexpr int maxDepth = 600;

KernelBuilder::KernelBuilder(Operation *root, FusionPlan &plan, LoopNest &nest)
    : root_(root), plan_(plan), nest_(nest), group_(root, plan),
      builder_(aten::locationOfParts(root), root->getContext()) {
  nest.clear();
  top_.block = body_.get();
  builder_.setInsertionPointToEnd(top_.block);
}

kernel::CallOp KernelBuilder::build() {
  Value result = root_->getResult(0);
  Value into = roleOf(root_) == Role::Update ? root_->getOperand(0) : Value();
  Expr layout(into ? into : result);
  auto type = kernel::BufferType::get(root_->getContext(),
                                      kernel::elementTypeOf(layout.dtype(), root_->getContext()),
                                      spanOf(layout.shape(), plan_.stridesOf(layout.value())));
  output_ = body_->addArgument(type, builder_.getLoc());

  if (auto scatter = dyn_cast<aten::PrimScatterOp>(root_))
    buildScatter(scatter);
  else
    buildStore(into ? root_->getOperand(1) : result, layout.value());
  splitIfTooManyInputs(root_, 0);
  return finish(into);
}

void KernelBuilder::buildStore(Value value, Value destination) {
  const Shape &shape = Expr(destination).shape();
  Shape strides = plan_.stridesOf(destination);
  aten::Dims order = aten::allDims(std::ssize(shape));
  std::ranges::sort(
      order, {}, [&](int64_t dim) { return std::pair(-kernel::typicalValue(strides[dim]), dim); });
  Shape index(shape.size());
  for (int64_t dim : order)
    index[dim] = nest_.addLoops(root_, dim, shape[dim], top_.loops);
  if (numel(shape) == 0)
    return;
  writtenIndex_ = index;
  Value stored = convert(builder_, operandElement(value, index), Expr(value).dtype(),
                         Expr(destination).dtype());
  kernel::StoreOp::create(builder_, stored, output_, valueOf(linearize(index, strides)), nullptr);
}

void KernelBuilder::buildScatter(aten::PrimScatterOp scatter) {
  // The operands' sizes are known to be equal or 1 by now.
  Shape shape;
  for (Expr operand : llvm::drop_begin(scatter->getOperands())) {
    if (!operand)
      continue;
    shape.insert(shape.begin(), std::max<int64_t>(operand.rank() - std::ssize(shape), 0), 1);
    for (auto [size, own] : llvm::zip(llvm::reverse(shape), llvm::reverse(operand.shape())))
      size = size.range().max == 1 && own != 1 ? own : size;
  }
  Shape index;
  for (auto [dim, size] : llvm::enumerate(shape))
    index.push_back(nest_.addLoops(root_, dim, size, top_.loops));
  if (kernel::volumeOf(top_.loops) == 0)
    return;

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
  if (inner_ && !inner_->empty())
    sinkIntoSweep();
  OpBuilder detached(root_->getContext());
  auto call =
      kernel::CallOp::create(detached, aten::locationOfParts(root_), root_->getResult(0).getType(),
                             llvm::to_vector(buffers_.keys()), into, top_.loops,
                             isa<aten::PrimScatterOp>(root_), nullptr, /*device=*/nullptr);
  // A kernel is known by its contraction, not by the last op of the epilogue.
  for (auto contract : body_->getOps<kernel::ContractOp>())
    call->setLoc(contract.getLoc());
  call.getRegion().push_back(body_.release());
  return call;
}

void KernelBuilder::store(Operation *op) {
  if (op == root_ || plan_.isStored(op))
    fail(StatusCode::Internal, "internal error: cannot fuse ", op->getName().getStringRef().str());
  plan_.store(op);
  throw StartOver();
}

/// Called when `op` has been inlined. A kernel that reads too much gives up the part that reads the
/// most and fits a kernel itself.
void KernelBuilder::splitIfTooManyInputs(Operation *op, size_t inputsBefore) {
  size_t inputs = buffers_.size() - inputsBefore;
  if (op != root_ && inputs > widest_.second && plan_.allowsInputs(inputs))
    widest_ = {op, inputs};
  // A target may compute a contraction apart, which makes the sums one more input of the rest.
  if (plan_.allowsInputs(buffers_.size() + hasContraction_))
    return;
  if (!widest_.first && op == root_)
    aten::unsupported("one step that reads ", inputs, " tensors, more than a kernel may");
  store(widest_.first ? widest_.first : op);
}

Value KernelBuilder::operandElement(Value operand, const Shape &index) {
  return element(operand, broadcastIndex(operand, index));
}

Value KernelBuilder::element(Value tensor, const Shape &index) {
  // An element of nothing is asked for only by a loop that never runs, or an index out of range.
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
    storeIfWasteful(op, index);
    llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    Location outer = builder_.getLoc();
    builder_.setLoc(aten::locationOfParts(op));
    size_t inputsBefore = buffers_.size();
    value = compute(op, index);
    splitIfTooManyInputs(op, inputsBefore);
    builder_.setLoc(outer);
  } else {
    value = load(tensor, index);
  }
  scope().elements[tensor].emplace_back(index, value);
  return value;
}

void KernelBuilder::storeIfWasteful(Operation *op, const Shape &index) {
  Role role = roleOf(op);
  if (op == root_ || role == Role::Generator)
    return;
  constexpr size_t maxIndexSize = 200;
  if (depth_ > maxDepth || sizeOf(index) > maxIndexSize)
    store(op);
  // A check must see every element, and must fail before an input is written.
  if (makesChecks(op) && (skipsElements_ || isa<aten::CopyInPlaceOp>(root_)))
    store(op);
  if (role != Role::Pointwise && role != Role::Gather)
    return;

  Value result = op->getResult(0);
  size_t accesses = scope().elements[result].size();
  int cost = group_.costOf(result);
  if (cost <= maxRecomputedCost && (accesses < maxAccessesOfOneOp || cost <= 2))
    return;
  if (accesses > 0)
    store(op);
  // What follows a reduction, such as the root in a norm, is computed once for each of its results.
  SymInt steps = kernel::volumeOf(top_.loops);
  if (reduction_)
    steps = kernel::volumeOf(reduction_->loops) * kernel::volumeOf(outerLoops());
  if (!group_.holdsReduction(result) &&
      kernel::typicalValue(steps) >= 2 * kernel::typicalValue(Expr(result).numel()) + 64)
    store(op);
}

Value KernelBuilder::compute(Operation *op, const Shape &index) {
  switch (roleOf(op)) {
  case Role::View: {
    llvm::SaveAndRestore skips(skipsElements_, skipsElements_ || isa<aten::SliceOp>(op));
    return element(op->getOperand(0), indexThroughView(op, index));
  }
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
    return computeContraction(cast<aten::PrimMatmulOp>(op), index);
  default:
    store(op);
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
