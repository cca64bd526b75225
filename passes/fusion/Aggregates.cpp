// The ops of a kernel that combine many elements: reductions, scans and contractions.

#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/rules/Primitives.h"
#include "passes/fusion/ScalarOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using atenc::aten::Expr;
using atenc::kernel::Combiner;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::fusion {

/// Kernels accumulate only in signed integers, and in floats of at least 32 bits.
static DType accumulatorDType(DType dtype) {
  return dtype == DType::Bool || dtype == DType::U8 ? DType::I32 : aten::opmathDType(dtype);
}

static Combiner combinerFor(Operation *op, DType dtype) {
  std::string name = aten::Arguments(op).attribute<std::string>(
      "combiner", isa<aten::CumprodOp>(op) ? "mul" : "add");
  Combiner combiner = kernel::symbolizeCombiner(name).value_or(Combiner::Add);
  // Bools reduce with max (or) and min (and), because counting the trues could overflow.
  if (dtype == DType::Bool)
    return combiner == Combiner::Add || combiner == Combiner::Max ? Combiner::Max : Combiner::Min;
  return combiner;
}

Value KernelBuilder::computeReduction(aten::PrimReduceOp reduce, const Shape &index) {
  Expr source(reduce.getSelf());
  if (isTrivial(reduce))
    return element(source.value(), index);

  // Reductions do not nest: one that another reduction needs is hoisted into the kernel's body.
  OpBuilder::InsertionGuard guard(builder_);
  if (reduction_)
    builder_.setInsertionPoint(reduction_->block->getParentOp());

  Scope inside;
  Loops loops;
  Shape sourceIndex = addReducedLoops(reduce, index, loops);
  DType accumulator = accumulatorDType(source.dtype());
  Combiner combiner = combinerFor(reduce, source.dtype());
  auto sweep =
      kernel::SweepOp::create(builder_, kernel::elementTypeOf(accumulator, builder_.getContext()),
                              loops, kernel::CombinerAttr::get(builder_.getContext(), combiner));
  inside.block = builder_.createBlock(&sweep.getRegion());
  {
    llvm::SaveAndRestore<Scope *> enter(reduction_, &inside);
    kernel::YieldOp::create(builder_, convert(builder_, element(source.value(), sourceIndex),
                                              source.dtype(), accumulator));
  }
  builder_.setInsertionPointAfter(sweep);
  Value result = sweep.getResult();
  // The max over an empty bool or u8 tensor is 0, not the i32 accumulator's lowest value.
  if (combiner == Combiner::Max && !isFloat(accumulator) && accumulator != source.dtype())
    result = arith::MaxSIOp::create(builder_, result, constantOf(builder_, 0, accumulator));
  result = convert(builder_, result, accumulator, source.dtype());
  if (reduction_)
    top_.elements[reduce].emplace_back(index, result);
  return result;
}

Value KernelBuilder::computeScan(Operation *scan, const Shape &index) {
  Expr source(scan->getOperand(0));
  DType dtype = Expr(scan->getResult(0)).dtype();
  Value value = convert(builder_, element(source.value(), index), source.dtype(), dtype);
  if (isTrivial(scan))
    return value;

  DType accumulator = accumulatorDType(dtype);
  Combiner combiner = combinerFor(scan, dtype);
  Value running =
      kernel::ScanOp::create(builder_, combiner, convert(builder_, value, dtype, accumulator));
  return convert(builder_, running, accumulator, dtype);
}

Value KernelBuilder::computeContraction(Operation *matmul, const Shape &index) {
  Type type = kernel::elementTypeOf(Expr(matmul->getResult(0)).dtype(), builder_.getContext());
  Loop depth = depthOf(matmul);
  auto [lhs, lhsIndex] =
      contractionOperand(matmul->getOperand(0), aten::withSize(index, -1, depth.index()));
  auto [rhs, rhsIndex] =
      contractionOperand(matmul->getOperand(1), aten::withSize(index, -2, depth.index()));
  auto contract = kernel::ContractOp::create(
      builder_, type, lhs, lhsIndex, rhs, rhsIndex, Loops{depth}, /*scales=*/nullptr, nullptr,
      /*zero_points=*/nullptr, nullptr, /*encoding=*/nullptr);
  if (auto quantized = dyn_cast<aten::PrimQuantizedMatmulOp>(matmul))
    addEncoding(contract, quantized, index);
  return contract;
}

void KernelBuilder::addEncoding(kernel::ContractOp contract, aten::PrimQuantizedMatmulOp matmul,
                                const Shape &index) {
  MLIRContext *context = builder_.getContext();
  SymInt group = aten::groupOf(matmul.getCodes(), matmul.getScales(), matmul.getZeroPoints());
  auto add = [&](Value parameter, MutableOperandRange operand, StringAttr indexName) {
    if (!Expr(parameter))
      return;
    auto [buffer, position] = contractionOperand(
        parameter, aten::withSize(index, -2, floorDiv(depthOf(matmul).index(), group)));
    operand.assign(buffer);
    contract->setAttr(indexName, aten::encode(context, position));
  };
  add(matmul.getScales(), contract.getScalesMutable(), contract.getScalesIndexAttrName());
  add(matmul.getZeroPoints(), contract.getZeroPointsMutable(),
      contract.getZeroPointsIndexAttrName());
  std::optional<DType> rounding = matmul.getRounding();
  contract.setEncodingAttr(kernel::EncodingAttr::get(
      context, matmul.getBits(), matmul.getMin(), matmul.getMax(), group.offset(),
      rounding ? kernel::elementTypeOf(*rounding, context) : Type(),
      Expr(matmul.getSelf()).dtype() == DType::I8));
}

/// Looks through the operand's views. Returns the base buffer and the element's offset in it.
std::pair<Value, SymInt> KernelBuilder::contractionOperand(Value operand, const Shape &index) {
  Shape baseIndex = broadcastIndex(operand, index);
  while (Operation *view = inlinedView(operand)) {
    baseIndex = indexThroughView(view, baseIndex);
    operand = view->getOperand(0);
  }
  return {bufferOf(operand), linearize(baseIndex, plan_.stridesOf(operand))};
}

/// Moves every op that depends on the inner loops into one sweep after the reductions.
void KernelBuilder::sinkIntoSweep() {
  SmallVector<Operation *> ops(llvm::make_pointer_range(*body_));
  builder_.setInsertionPointToEnd(body_.get());
  auto sweep = kernel::SweepOp::create(builder_, Type(), inner_, nullptr);
  Block *block = builder_.createBlock(&sweep.getRegion());
  for (Operation *op : ops) {
    auto index = dyn_cast<kernel::IndexOp>(op);
    if (isa<kernel::ScanOp, kernel::StoreOp>(op) ||
        (index && !loopsUsedBy({index.getExpression()}, inner_).empty()) ||
        llvm::any_of(op->getOperands(),
                     [&](Value operand) { return operand.getParentBlock() == block; }))
      op->moveBefore(block, block->end());
  }
  kernel::YieldOp::create(builder_);
}

} // namespace atenc::fusion
