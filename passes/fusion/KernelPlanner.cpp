#include "passes/fusion/KernelPlanner.h"

#include "dialects/aten/rules/Common.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using atenc::aten::Expr;
using atenc::kernel::Loop;
using atenc::kernel::Loops;

namespace atenc::fusion {
namespace {

/// Above this cost, storing a value is cheaper than recomputing it.
constexpr int maxRecomputedCost = 6;
constexpr size_t maxAccessesOfOneOp = 8, maxIndexSize = 200;
constexpr int maxDepth = 600;

/// Whether `loops` have no more iterations than `tensor` has elements, at typical sizes.
bool visitsAtMostOnce(const Loops &loops, Value tensor) {
  return kernel::typicalValue(kernel::volumeOf(loops)) <=
         kernel::typicalValue(Expr(tensor).numel());
}

/// A dry run over the elements that a kernel needs. A method returns true if everything it visits
/// fits the current plan. Otherwise it has stored an op or split a loop, and the walk must restart.
class Review : KernelWalk {
public:
  Review(Operation *root, FusionPlan &plan, LoopNest &nest, Group &group)
      : KernelWalk(root, plan, nest, group) {}

  bool approves() {
    std::optional<Shape> index = addDomain();
    return (!index || visitRoot(*index)) && hasRoomForInputs(root_, 0);
  }

  Loops innerLoops() const { return inner_.value_or(Loops()); }

private:
  /// The indices at which each value is needed, in the kernel's body or in one reduction.
  using Visits = DenseMap<Value, SmallVector<Shape, 1>>;
  struct Reduction {
    Loops loops;
    Visits visits;
  };

  bool visitRoot(const Shape &index) {
    Shape strides = plan_.stridesOf(destination());
    auto scatter = dyn_cast<aten::PrimScatterOp>(root_);
    if (!scatter) {
      Value value = roleOf(root_) == Role::Update ? root_->getOperand(1) : root_->getResult(0);
      return visitOperand(value, index) && keepsLoops(linearize(index, strides));
    }
    Shape target;
    return visitIfPresent(scatter.getOnlyIf(), index) &&
           visitIndices(scatter, scatter.getIndices(), index, target) &&
           keepsLoops(linearize(target, strides)) && visitOperand(scatter.getSource(), index);
  }

  bool store(Operation *op) {
    if (op == root_ || plan_.isStored(op))
      fail(StatusCode::Internal, "internal error: cannot fuse ",
           op->getName().getStringRef().str());
    plan_.store(op);
    return false;
  }

  bool keepsLoops(const SymInt &expression) { return !nest_.splitToSimplify(resolve(expression)); }

  Visits &visits() { return reduction_ ? reduction_->visits : topVisits_; }

  bool visitOperand(Value operand, const Shape &index) {
    return visit(operand, broadcastIndex(operand, index));
  }

  bool visitIfPresent(Value operand, const Shape &index) {
    return !Expr(operand) || visitOperand(operand, index);
  }

  bool visit(Value tensor, const Shape &index) {
    if (Expr(tensor).numel() == 0)
      return true;
    for (Visits *known : {&visits(), &topVisits_})
      if (auto found = known->find(tensor);
          found != known->end() && llvm::is_contained(found->second, index))
        return true;
    Operation *op = tensor.getDefiningOp();
    if (!(op && group_.mayInline(op) ? visitInlined(op, index) : visitLoad(tensor, index)))
      return false;
    visits()[tensor].push_back(index);
    return true;
  }

  bool visitLoad(Value tensor, const Shape &index) {
    return ((isOverwritten(tensor, index) && !reduction_) || addInput(tensor)) &&
           keepsLoops(linearize(index, plan_.stridesOf(tensor)));
  }

  bool addInput(Value tensor) {
    // Writes to inputs run one after another at the end of the function, so none may read an input
    // that any of them mutates.
    if (isa<aten::CopyInPlaceOp>(root_) && plan_.isMutated(tensor))
      return store(root_->getOperand(1).getDefiningOp());
    inputs_.insert(tensor);
    return true;
  }

  bool visitInlined(Operation *op, const Shape &index) {
    if (isWasteful(op, index))
      return store(op);
    llvm::SaveAndRestore deeper(depth_, depth_ + 1);
    size_t inputsBefore = inputs_.size();
    return visitOperands(op, index) && hasRoomForInputs(op, inputsBefore);
  }

  /// Whether `op` must be stored, or is cheaper to store, rather than be recomputed at `index`.
  bool isWasteful(Operation *op, const Shape &index) {
    Role role = roleOf(op);
    if (op == root_ || role == Role::Generator)
      return false;
    if (depth_ > maxDepth || sizeOf(index) > maxIndexSize)
      return true;
    // A check must see every element, and must fail before an input is written.
    if (makesChecks(op) && (skipsElements_ || isa<aten::CopyInPlaceOp>(root_)))
      return true;
    if (role != Role::Pointwise && role != Role::Gather)
      return false;

    Value result = op->getResult(0);
    size_t accesses = visits()[result].size();
    int cost = group_.costOf(result);
    if (cost <= maxRecomputedCost && (accesses < maxAccessesOfOneOp || cost <= 2))
      return false;
    if (accesses > 0)
      return true;
    // An op that follows a reduction, such as the sqrt in a norm, runs once per reduced value.
    SymInt steps = kernel::volumeOf(domain_);
    if (reduction_)
      steps =
          kernel::volumeOf(reduction_->loops) * kernel::volumeOf(without(domain_, innerLoops()));
    return !group_.holdsReduction(result) &&
           kernel::typicalValue(steps) >= 2 * kernel::typicalValue(Expr(result).numel()) + 64;
  }

  /// Enforces the limit on inputs after `op` has been inlined. Over the limit, it stores the
  /// inlined op that brought in the most inputs while staying within the limit itself.
  bool hasRoomForInputs(Operation *op, size_t inputsBefore) {
    size_t inputs = inputs_.size() - inputsBefore;
    if (op != root_ && inputs > widest_.second && plan_.allowsInputs(inputs))
      widest_ = {op, inputs};
    // A target may split the matmul from its epilogue, which makes its result one more input.
    if (plan_.allowsInputs(inputs_.size() + hasContraction_))
      return true;
    if (!widest_.first && op == root_)
      aten::unsupported("one step that reads ", inputs, " tensors, more than a kernel may");
    return store(widest_.first ? widest_.first : op);
  }

  bool visitOperands(Operation *op, const Shape &index) {
    switch (roleOf(op)) {
    case Role::View: {
      llvm::SaveAndRestore skips(skipsElements_, skipsElements_ || isa<aten::SliceOp>(op));
      return visit(op->getOperand(0), indexThroughView(op, index));
    }
    case Role::Generator:
      return isa<aten::NumberOp>(op) || keepsLoops(index[0]);
    case Role::Pointwise:
      return llvm::all_of(op->getOperands(), [&](Value each) { return visitOperand(each, index); });
    case Role::Gather:
      return visitGather(cast<aten::PrimGatherOp>(op), index);
    case Role::Reduction:
      return isTrivial(op) ? visit(op->getOperand(0), index)
                           : visitReduction(cast<aten::PrimReduceOp>(op), index);
    case Role::Scan:
      return isTrivial(op) ? visit(op->getOperand(0), index) : visitScan(op, index);
    case Role::Contraction:
      return visitContraction(op, index);
    default:
      return store(op);
    }
  }

  bool visitGather(aten::PrimGatherOp gather, const Shape &index) {
    Shape source;
    if (!visitIfPresent(gather.getOnlyIf(), index) ||
        !visitIndices(gather, gather.getIndices(), index, source) ||
        !visitIfPresent(gather.getOtherwise(), index))
      return false;
    llvm::SaveAndRestore skips(skipsElements_, true);
    return visit(gather.getSource(), source);
  }

  /// Appends to `positions` the index into the first operand of a gather or a scatter.
  bool visitIndices(Operation *op, ValueRange indices, const Shape &index, Shape &positions) {
    for (auto [tensor, size] : llvm::zip_equal(indices, Expr(op->getOperand(0)).shape())) {
      std::optional<SymInt> known = knownIndex(op, tensor, index, size);
      if (isInRange(known, size)) {
        positions.push_back(*known);
        continue;
      }
      if (!(known ? keepsLoops(*known) : visitOperand(tensor, index)))
        return false;
      positions.push_back(assumeInRange(known, size));
      // A failed check reports the original index, before wrapping, so the kernel must compute it.
      if (makesChecks(op) && !visitOperand(tensor, index))
        return false;
    }
    return true;
  }

  bool splitsLoops(const Shape &index) {
    return llvm::any_of(index, [&](const SymInt &part) { return nest_.splitToSimplify(part); });
  }

  /// Whether `index` depends only on the domain's loops, and their iterations may run in any order.
  bool isPlain(const Shape &index) const {
    return !isOrdered() && !usesAssumedIndex(index) &&
           (!reduction_ || loopsUsedBy(index, reduction_->loops).empty());
  }

  /// All reductions and scans of a kernel must share one set of inner loops of its domain. Returns
  /// false if `inner` conflicts with an earlier claim, or if the kernel has a matmul.
  bool claimInnerLoops(const Loops &inner, bool inThisOrder) {
    if (hasContraction_ || (inner_ && !std::ranges::is_permutation(inner, *inner_)) ||
        (inThisOrder && innerOrderMatters_ && inner != inner_))
      return false;
    if (!innerOrderMatters_)
      inner_ = inner;
    innerOrderMatters_ |= inThisOrder;
    return true;
  }

  bool visitReduction(aten::PrimReduceOp reduce, const Shape &index) {
    if (splitsLoops(index))
      return false;
    Loops outer = loopsUsedBy(index, domain_);
    if (!isPlain(index) || !visitsAtMostOnce(outer, reduce) ||
        !claimInnerLoops(without(domain_, outer), /*inThisOrder=*/false))
      return store(reduce);
    Reduction inside;
    Shape sourceIndex = addReducedLoops(reduce, index, inside.loops);
    if (llvm::SaveAndRestore<Reduction *> enter(reduction_, &inside);
        !visit(reduce.getSelf(), sourceIndex))
      return false;
    // Reductions do not nest: one that another reduction needs is hoisted into the kernel's body.
    if (reduction_)
      topVisits_[reduce].push_back(index);
    return true;
  }

  bool visitScan(Operation *scan, const Shape &index) {
    if (splitsLoops(index))
      return false;
    int64_t dim = scannedDim(scan);
    std::optional<Loops> along = loopsThatCount(index[dim], domain_);
    if (!isPlain(index) || reduction_ || !along || along->empty() ||
        !loopsUsedBy(aten::withSize(index, dim, 0), *along).empty() ||
        !visitsAtMostOnce(domain_, scan->getResult(0)) ||
        !claimInnerLoops(*along, /*inThisOrder=*/true))
      return store(scan);
    return visit(scan->getOperand(0), index);
  }

  /// Whether the result is contiguous only along a short part of a matmul's rows or columns, as
  /// after a pixel shuffle. The matmul would store element by element, all over its result.
  bool interleaves(const Shape &matrixIndex) const {
    constexpr int64_t lanes = 8;
    return domain_.size() > 1 && lt(domain_.back().extent, lanes).isTrue() &&
           llvm::any_of(matrixIndex, [&](const SymInt &part) {
             return part.dependsOn(domain_.back().name) &&
                    !part.dependsOn(domain_[domain_.size() - 2].name) &&
                    loopsUsedBy({part}, domain_).size() > 1;
           });
  }

  bool visitContraction(Operation *matmul, const Shape &index) {
    if (splitsLoops(index))
      return false;
    Shape matrixIndex(index.end() - 2, index.end());
    Loops matrixLoops = loopsUsedBy(matrixIndex, domain_);
    bool isLinear = llvm::all_of(matrixLoops, [&](const Loop &loop) {
      return llvm::all_of(matrixIndex,
                          [&](const SymInt &part) { return part.strideOf(loop.name).has_value(); });
    });
    if (!isPlain(index) || reduction_ || inner_ || !isLinear ||
        !visitsAtMostOnce(domain_, matmul->getResult(0)) || group_.feedsReduction(matmul))
      return store(group_.endOfEpilogue(matmul));
    if (hasContraction_ || (matmul != root_ && interleaves(matrixIndex)))
      return store(matmul);
    hasContraction_ = true;

    return llvm::all_of(matmul->getOpOperands(), [&](OpOperand &use) {
      // Codes are multiplied several steps of the depth at once.
      bool needsRuns = isa<aten::PrimQuantizedMatmulOp>(matmul) && use.getOperandNumber() < 2;
      return !Expr(use.get()) || visitMatrix(use.get(), use.getOperandNumber() == 0 ? -1 : -2,
                                             index, matrixLoops, needsRuns);
    });
  }

  /// A matmul operand must be read from memory, at an offset that is linear in `loops` and along
  /// its dimension `depthDim`. With `needsRuns` it is a view, and must be in whole words along
  /// that.
  bool visitMatrix(Value operand, int64_t depthDim, Shape index, Loops loops, bool needsRuns) {
    const Loop &depth = loops.emplace_back("k", Expr(operand).size(depthDim));
    index = aten::withSize(index, depthDim, depth.index());
    Value base = operand;
    Shape baseIndex = broadcastIndex(operand, index);
    while (Operation *view = inlinedView(base)) {
      if (isWasteful(view, baseIndex))
        return store(view);
      baseIndex = indexThroughView(view, baseIndex);
      base = view->getOperand(0);
    }
    SymInt position = linearize(baseIndex, plan_.stridesOf(base));
    if (nest_.splitToSimplify(position))
      return false;
    for (const Loop &loop : loops) {
      std::optional<SymInt> stride = position.strideOf(loop.name);
      if (stride && !varies(*stride) &&
          (!needsRuns || (loop == depth ? *stride == 1 : mod(*stride, 4) == 0)))
        continue;
      if (needsRuns)
        plan_.putInnermost(operand, aten::wrapDim(depthDim, Expr(operand).rank()));
      return store(operand.getDefiningOp());
    }
    // Store the base only after the checks above: had they stored a view, that view's kernel could
    // have computed the base inline.
    if (Operation *producer = base.getDefiningOp();
        producer && roleOf(producer) != Role::Host && !plan_.isStored(producer))
      return store(producer);
    return addInput(base);
  }

  Visits topVisits_;
  Reduction *reduction_ = nullptr;
  DenseSet<Value> inputs_;
  /// Of the ops inlined so far, the one that brought in the most inputs, and how many.
  std::pair<Operation *, size_t> widest_{nullptr, 0};
  /// The inner loops of the domain; unset until the first reduction or scan chooses them.
  std::optional<Loops> inner_;
  bool innerOrderMatters_ = false, hasContraction_ = false;
  /// Whether a slice or a gather between the root and the visited op may skip some of its elements.
  bool skipsElements_ = false;
  int depth_ = 0;
};

} // namespace

KernelPlan planKernel(Operation *root, FusionPlan &plan) {
  // Terminates because each failed review stores an op or splits a loop, and both are finite.
  for (LoopNest nest;;) {
    Group group(root, plan);
    if (Review review(root, plan, nest, group); review.approves())
      return {root, std::move(group), std::move(nest), review.innerLoops()};
  }
}

} // namespace atenc::fusion
