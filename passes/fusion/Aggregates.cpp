// Reductions, scans and contractions join a kernel only where they need not be computed twice.

#include "passes/fusion/KernelBuilder.h"

#include "dialects/aten/rules/Common.h"
#include "passes/fusion/ScalarOps.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using atenc::aten::Expr;
using atenc::kernel::Combiner;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::fusion {

static Loops without(Loops loops, const Loops &removed) {
  llvm::erase_if(loops, [&](const Loop &loop) { return llvm::is_contained(removed, loop); });
  return loops;
}

/// Whether `loops` ask for no more elements than `tensor` has.
static bool visitsAtMostOnce(const Loops &loops, Value tensor) {
  return kernel::typicalValue(kernel::volumeOf(loops)) <=
         kernel::typicalValue(Expr(tensor).numel());
}

/// Kernels combine signed integers, and floats of at least 32 bits.
static DType accumulatorDType(DType dtype) {
  return dtype == DType::Bool || dtype == DType::U8 ? DType::I32 : aten::opmathDType(dtype);
}

static Combiner combinerFor(Operation *op, DType dtype) {
  std::string name = aten::Arguments(op).attribute<std::string>(
      "combiner", isa<aten::CumprodOp>(op) ? "mul" : "add");
  Combiner combiner = kernel::symbolizeCombiner(name).value_or(Combiner::Add);
  // A count of the trues could overflow.
  if (dtype == DType::Bool)
    return combiner == Combiner::Add || combiner == Combiner::Max ? Combiner::Max : Combiner::Min;
  return combiner;
}

/// Whether `index` depends on the domain alone, and the order of the points is free.
bool KernelBuilder::isPlainIndex(const Shape &index) {
  for (const SymInt &part : index)
    nest_.splitToSimplify(part);
  return !isa<aten::PrimScatterOp>(root_) && !assumedBy(index) &&
         (!reduction_ || loopsUsedBy(index, reduction_->loops).empty());
}

bool KernelBuilder::claimInnerLoops(const Loops &inner, bool inThisOrder) {
  if (hasContraction_ || (inner_ && !std::ranges::is_permutation(inner, *inner_)) ||
      (inThisOrder && innerOrderMatters_ && inner != inner_))
    return false;
  if (!innerOrderMatters_)
    inner_ = inner;
  innerOrderMatters_ |= inThisOrder;
  return true;
}

Loops KernelBuilder::outerLoops() const { return without(top_.loops, inner_.value_or(Loops())); }

Value KernelBuilder::computeReduction(aten::PrimReduceOp reduce, const Shape &index) {
  Expr source(reduce.getSelf());
  aten::Dims dims = aten::wrapDims(reduce.getDims(), source.rank());
  if (llvm::all_of(dims, [&](int64_t dim) { return source.size(dim) == 1; }))
    return element(source.value(), index);
  Loops outer = loopsUsedBy(index, top_.loops);
  if (!isPlainIndex(index) || !visitsAtMostOnce(outer, reduce) ||
      !claimInnerLoops(without(top_.loops, outer), /*inThisOrder=*/false))
    store(reduce);

  // It belongs to the call's body, even when another reduction is what asks for it.
  OpBuilder::InsertionGuard guard(builder_);
  if (reduction_)
    builder_.setInsertionPoint(reduction_->block->getParentOp());
  for (const auto &[at, value] : top_.elements[reduce])
    if (at == index)
      return value;

  Scope inside;
  Shape sourceIndex = index;
  llvm::sort(dims);
  for (int64_t dim : dims)
    sourceIndex[dim] = nest_.addLoops(reduce, dim, source.size(dim), inside.loops);
  DType accumulator = accumulatorDType(source.dtype());
  Combiner combiner = combinerFor(reduce, source.dtype());
  auto sweep = kernel::SweepOp::create(
      builder_, kernel::elementTypeOf(accumulator, builder_.getContext()), inside.loops,
      kernel::CombinerAttr::get(builder_.getContext(), combiner));
  inside.block = builder_.createBlock(&sweep.getRegion());
  {
    llvm::SaveAndRestore<Scope *> enter(reduction_, &inside);
    kernel::YieldOp::create(builder_, convert(builder_, element(source.value(), sourceIndex),
                                              source.dtype(), accumulator));
  }
  builder_.setInsertionPointAfter(sweep);
  Value result = sweep.getResult();
  // The largest of no bools or bytes is 0, not the accumulator's lowest value.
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
  int64_t dim = aten::wrapDim(aten::Arguments(scan).attribute<int64_t>("dim"), source.rank());
  if (source.size(dim).range().max == 1)
    return convert(builder_, element(source.value(), index), source.dtype(), dtype);

  bool isPlain = isPlainIndex(index);
  std::optional<Loops> along = loopsThatCount(index[dim], top_.loops);
  if (!isPlain || reduction_ || !along || along->empty() ||
      !loopsUsedBy(aten::withSize(index, dim, 0), *along).empty() ||
      !visitsAtMostOnce(top_.loops, scan->getResult(0)) ||
      !claimInnerLoops(*along, /*inThisOrder=*/true))
    store(scan);

  DType accumulator = accumulatorDType(dtype);
  Value value = convert(builder_, element(source.value(), index), source.dtype(), dtype);
  Combiner combiner = combinerFor(scan, dtype);
  Value running =
      kernel::ScanOp::create(builder_, combiner, convert(builder_, value, dtype, accumulator));
  return convert(builder_, running, accumulator, dtype);
}

Value KernelBuilder::computeContraction(aten::PrimMatmulOp matmul, const Shape &index) {
  Type type = kernel::elementTypeOf(Expr(matmul.getResult()).dtype(), builder_.getContext());
  Shape matrixIndex(index.end() - 2, index.end());
  Loops matrixLoops = loopsUsedBy(matrixIndex, top_.loops);
  bool isLinear = llvm::all_of(matrixLoops, [&](const Loop &loop) {
    return llvm::all_of(matrixIndex,
                        [&](const SymInt &part) { return part.strideOf(loop.name).has_value(); });
  });
  if (!isPlainIndex(index) || reduction_ || inner_ || !isLinear ||
      !visitsAtMostOnce(top_.loops, matmul) || group_.feedsReduction(matmul))
    store(group_.endOfEpilogue(matmul));
  if (hasContraction_)
    store(matmul);
  hasContraction_ = true;

  Loop depth{"k", Expr(matmul.getSelf()).size(-1)};
  matrixLoops.push_back(depth);
  auto [lhs, lhsIndex] =
      contractionOperand(matmul.getSelf(), aten::withSize(index, -1, depth.index()), matrixLoops);
  auto [rhs, rhsIndex] =
      contractionOperand(matmul.getOther(), aten::withSize(index, -2, depth.index()), matrixLoops);
  return kernel::ContractOp::create(builder_, type, lhs, lhsIndex, rhs, rhsIndex, Loops{depth});
}

/// The buffer under the operand's views, and the position in it.
std::pair<Value, SymInt> KernelBuilder::contractionOperand(Value operand, const Shape &index,
                                                           const Loops &mustBeLinear) {
  Value base = operand;
  Shape baseIndex = broadcastIndex(operand, index);
  for (Operation *view = base.getDefiningOp();
       view && roleOf(view) == Role::View && group_.mayInline(view); view = base.getDefiningOp()) {
    storeIfWasteful(view, baseIndex);
    baseIndex = indexThroughView(view, baseIndex);
    base = view->getOperand(0);
  }
  SymInt position = linearize(baseIndex, plan_.stridesOf(base));
  nest_.splitToSimplify(position);
  for (const Loop &loop : mustBeLinear)
    if (std::optional<SymInt> stride = position.strideOf(loop.name); !stride || varies(*stride))
      store(operand.getDefiningOp());
  // Only now, because a view that is stored can compute its base in the same kernel.
  if (Operation *producer = base.getDefiningOp();
      producer && roleOf(producer) != Role::Host && !plan_.isStored(producer))
    store(producer);
  return {bufferOf(base), position};
}

/// Moves all that depends on the inner loops into one sweep after the reductions.
void KernelBuilder::sinkIntoSweep() {
  Loops inner = inner_.value_or(Loops());
  SmallVector<Operation *> ops(llvm::make_pointer_range(*body_));
  builder_.setInsertionPointToEnd(body_.get());
  auto sweep = kernel::SweepOp::create(builder_, Type(), inner, nullptr);
  Block *block = builder_.createBlock(&sweep.getRegion());
  for (Operation *op : ops) {
    auto index = dyn_cast<kernel::IndexOp>(op);
    if (isa<kernel::ScanOp, kernel::StoreOp>(op) ||
        (index && !loopsUsedBy({index.getExpression()}, inner).empty()) ||
        llvm::any_of(op->getOperands(),
                     [&](Value operand) { return operand.getParentBlock() == block; }))
      op->moveBefore(block, block->end());
  }
  kernel::YieldOp::create(builder_);
  top_.loops = outerLoops();
}

} // namespace atenc::fusion
