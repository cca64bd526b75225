// First the values that are memory get their stored types: inputs, weights, results and what
// regions pass on. Then each primitive that uses such a dtype is replaced, in order.

#include "dialects/aten/ControlFlow.h"
#include "dialects/aten/WeightStore.h"
#include "dialects/aten/ops/Complex.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "passes/dtypes/Lowering.h"
#include "passes/dtypes/Passes.h"
#include "passes/formulas/Expand.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/RegionUtils.h"

namespace atenc {
#define GEN_PASS_DEF_LOWERDTYPES
#include "passes/dtypes/Passes.h.inc"
} // namespace atenc

using namespace mlir;

namespace atenc::aten {

Expr rebuild(Operation *op, ArrayRef<Expr> operands) {
  SmallVector<std::pair<StringRef, Attribute>> attributes;
  for (NamedAttribute attribute : op->getAttrs())
    attributes.emplace_back(attribute.getName(), attribute.getValue());
  return Scope::current().build(*schemaOf(op), operands, attributes)->getResult(0);
}

namespace {

bool needsLowering(Value value) {
  return Expr(value) && storedDType(Expr(value).dtype()) != Expr(value).dtype();
}
bool holdsComplex(Value value) { return Expr(value) && isComplex(Expr(value).dtype()); }

bool touches(Operation *op, bool (*test)(Value)) {
  return llvm::any_of(op->getOperands(), test) || llvm::any_of(op->getResults(), test);
}

Expr unwrap(const Expr &value) { return isComplex(value.dtype()) ? pairsOf(value) : bitsOf(value); }

/// The strides of a complex tensor's pairs.
Attribute stridesOfPairs(Attribute strides) {
  auto doubled = decode<Shape>(strides);
  for (SymInt &stride : doubled)
    stride *= 2;
  doubled.emplace_back(1);
  return encode(strides.getContext(), doubled);
}

class Lowerer {
public:
  explicit Lowerer(func::FuncOp function)
      : function_(function), state_(function), builder_(function.getContext()) {}

  LogicalResult run() {
    SmallVector<Operation *> ops;
    function_.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (touches(op, needsLowering) && !isa<NumberOp>(op))
        ops.push_back(op);
    });
    if (ops.empty() && llvm::none_of(function_.getArguments(), needsLowering))
      return success();

    if (auto writes = function_.getOps<CopyInPlaceOp>(); !writes.empty())
      firstWrite_ = *writes.begin();
    llvm::for_each(function_.getArguments(), [&](BlockArgument input) { storeInput(input); });
    for (Operation *op : ops)
      if (failed(reportErrors(op, [&] { visit(op); })))
        return failure();
    function_.setType(
        builder_.getFunctionType(function_.front().getArgumentTypes(),
                                 function_.front().getTerminator()->getOperandTypes()));
    IRRewriter rewriter(builder_);
    (void)runRegionDCE(rewriter, function_.getBody());
    DominanceInfo dominance(function_);
    eliminateCommonSubExpressions(rewriter, dominance, function_);
    return success();
  }

private:
  Attribute dtypeOf(Value value) { return encode(builder_.getContext(), Expr(value).dtype()); }

  /// Gives `value` its stored type, and its users a wrapper.
  void store(Value value) {
    if (!needsLowering(value))
      return;
    Meta meta = Meta::of(value.getType());
    value.setType(storedMeta(meta).type(builder_.getContext()));
    OpBuilder builder(builder_.getContext());
    builder.setInsertionPointAfterValue(value);
    Scope scope(builder, value.getLoc(), state_);
    Value wrapper =
        (isComplex(meta.dtype) ? viewAsComplex(value) : toCopy(value, meta.dtype)).value();
    value.replaceAllUsesExcept(wrapper, wrapper.getDefiningOp());
  }

  void storeInput(BlockArgument input) {
    if (!needsLowering(input))
      return;
    require(!Expr(input).isNumber(), "expects no complex Python number as an input");
    unsigned position = input.getArgNumber();
    function_.setArgAttr(position, attr::dtype, dtypeOf(input));
    if (Attribute strides = function_.getArgAttr(position, attr::strides);
        strides && holdsComplex(input))
      function_.setArgAttr(position, attr::strides, stridesOfPairs(strides));
    store(input);
  }

  void storeWeight(WeightOp weight) {
    Meta stored = storedMeta(Meta::of(weight.getType()));
    weight->setAttr(attr::dtype, dtypeOf(weight));
    weight.setSizeAttr(encode(builder_.getContext(), stored.shape));
    weight.setDtypeAttr(encode(builder_.getContext(), stored.dtype));
    if (weight.getStrideAttr() && holdsComplex(weight))
      weight.setStrideAttr(stridesOfPairs(weight.getStrideAttr()));
    store(weight);
    if (Weights *weights = WeightStore::in(builder_.getContext()))
      if (auto found = weights->find(weight.getKey()); found != weights->end())
        found->second = asStored(found->second);
  }

  void describeResults(func::ReturnOp results) {
    for (auto [position, result] : llvm::enumerate(results.getOperands())) {
      if (needsLowering(result))
        function_.setResultAttr(position, attr::dtype, dtypeOf(result));
      if (auto order = Codec<Dims>::read(function_.getResultAttr(position, attr::dimOrder));
          order && holdsComplex(result)) {
        order->push_back(std::ssize(*order));
        function_.setResultAttr(position, attr::dimOrder, encode(builder_.getContext(), *order));
      }
    }
  }

  void visit(Operation *op) {
    if (auto weight = dyn_cast<WeightOp>(op))
      return storeWeight(weight);
    if (isa<MakeComplexOp, ViewAsComplexOp>(op))
      return;
    // What a function writes back or returns is computed before the first of its final writes.
    Operation *before = firstWrite_ && isa<func::ReturnOp, CopyInPlaceOp>(op) ? firstWrite_ : op;
    builder_.setInsertionPoint(before);
    Operation *previous = before->getPrevNode();
    {
      Scope scope(builder_, locationOfParts(op), state_, deviceOf(op));
      if (!schemaOf(op) || isa<CopyInPlaceOp>(op))
        passStored(op);
      else
        op->getResult(0).replaceAllUsesWith(
            (touches(op, holdsComplex) ? lowerComplex : lowerUnsigned)(op).value());
    }
    expand(previous ? std::next(previous->getIterator()) : op->getBlock()->begin(),
           before->getIterator());
    if (schemaOf(op) && !isa<CopyInPlaceOp>(op))
      op->erase();
  }

  /// For the ops that hand memory on: regions, their terminators and the final writes.
  void passStored(Operation *op) {
    if (auto results = dyn_cast<func::ReturnOp>(op))
      describeResults(results);
    for (OpOperand &operand : op->getOpOperands())
      if (needsLowering(operand.get()))
        operand.set(unwrap(operand.get()).value());
    llvm::for_each(op->getResults(), [&](Value result) { store(result); });
    for (Region &region : op->getRegions())
      llvm::for_each(region.getArguments(), [&](Value argument) { store(argument); });
  }

  static std::string deviceOf(Operation *op) {
    for (ValueRange values : {ValueRange(op->getResults()), ValueRange(op->getOperands())})
      for (Expr value : values)
        if (value && !value.isNumber())
          return value.device().str();
    return hostDevice.str();
  }

  void expand(Block::iterator first, Block::iterator last) {
    for (Operation &op : llvm::make_range(first, last))
      for (Region &region : op.getRegions())
        expand(region.front().begin(), region.front().end());
    expandFully(first, last, state_);
  }

  func::FuncOp function_;
  FunctionState state_;
  OpBuilder builder_;
  Operation *firstWrite_ = nullptr;
};

struct LowerDTypesPass : impl::LowerDTypesBase<LowerDTypesPass> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      LogicalResult lowered = success();
      if (!function.isExternal() &&
          (failed(reportErrors(function, [&] { lowered = Lowerer(function).run(); })) ||
           failed(lowered)))
        return signalPassFailure();
    }
  }
};

} // namespace
} // namespace atenc::aten
