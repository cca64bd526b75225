// Fusion already computes only the elements that a kernel reads. This does the same for values that
// have kernels of their own, such as a language model's last layer, of which only one row is used.

#include "dialects/aten/Builders.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ThrowingPass.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/analysis/Buffers.h"
#include "passes/fusion/Passes.h"

namespace atenc {
#define GEN_PASS_DEF_HOISTSLICES
#include "passes/fusion/Passes.h.inc"
} // namespace atenc

using namespace mlir;
using atenc::aten::Expr;
using atenc::aten::Role;

namespace atenc::fusion {
namespace {

/// The part of a tensor that is read: a Python slice of one dimension.
struct Window {
  int64_t dim = 0;
  std::optional<SymInt> start, end;
  SymInt length;

  Window along(int64_t other) const { return {other, start, end, length}; }
  friend bool operator==(const Window &, const Window &) = default;
};

SymInt elementsAfter(const Expr &tensor, int64_t dim) {
  return numel(Shape(tensor.shape().begin() + dim + 1, tensor.shape().end()));
}

/// The dimension of a reshape's operand that is the result's `dim`, if the reshape keeps that
/// whole.
std::optional<int64_t> dimBeforeReshape(Operation *view, int64_t dim) {
  Expr source(view->getOperand(0)), result(view->getResult(0));
  for (int64_t own : aten::allDims(source.rank()))
    if (source.size(own) == result.size(dim) &&
        elementsAfter(source, own) == elementsAfter(result, dim))
      return own;
  return std::nullopt;
}

bool canNarrow(Operation *op, int64_t dim) {
  if (isa<aten::ViewOp>(op))
    return dimBeforeReshape(op, dim).has_value();
  Role role = aten::roleOf(op);
  return !aten::makesChecks(op) &&
         (role == Role::Pointwise || role == Role::Reduction || role == Role::Contraction ||
          isa<aten::PermuteOp, aten::ExpandOp>(op));
}

/// What an op reads of an operand to compute `window` of its result; empty for all of it.
std::optional<Window> windowOf(OpOperand &operand, const Window &window) {
  Operation *op = operand.getOwner();
  Expr source(operand.get()), result(op->getResult(0));
  if (!source)
    return std::nullopt;
  if (isa<aten::ViewOp>(op))
    return window.along(dimBeforeReshape(op, window.dim).value_or(0));
  if (auto permute = dyn_cast<aten::PermuteOp>(op))
    return window.along(aten::wrapDim(permute.getDims()[window.dim], source.rank()));
  // The left matrix has no columns of the result, and the right one no rows.
  int64_t fromEnd = result.rank() - window.dim, own = source.rank() - fromEnd;
  bool isDepth =
      aten::roleOf(op) == Role::Contraction && fromEnd == (operand.getOperandNumber() == 0 ? 1 : 2);
  if (isDepth || own < 0 || source.size(own) != result.size(window.dim))
    return std::nullopt;
  return window.along(own);
}

class SliceHoister {
public:
  explicit SliceHoister(func::FuncOp function)
      : state_(function), lateSymbols_(kernel::lateSymbolsOf(function)) {}

  void hoistIn(Block &block) {
    SmallVector<Operation *> ops(llvm::make_pointer_range(block));
    windows_.clear();
    for (Operation *op : llvm::reverse(ops))
      if (std::optional<Window> window = windowReadOf(op); window && canNarrow(op, window->dim))
        windows_[op] = *window;
    // Operands are narrowed last, since their old types say what each op reads of them.
    for (Operation *op : llvm::reverse(ops)) {
      if (auto found = windows_.find(op); found != windows_.end()) {
        narrow(op, found->second);
      } else if (isa<aten::SliceOp>(op) && windows_.contains(op->getOperand(0).getDefiningOp())) {
        op->replaceAllUsesWith(op->getOperands());
        op->erase();
      }
    }
  }

private:
  /// The one window that all users read of the op's result, if there is one.
  std::optional<Window> windowReadOf(Operation *op) const {
    std::optional<Window> common;
    for (OpOperand &use : op->getUses()) {
      std::optional<Window> read;
      if (auto found = windows_.find(use.getOwner()); found != windows_.end())
        read = windowOf(use, found->second);
      else if (auto slice = dyn_cast<aten::SliceOp>(use.getOwner());
               slice && slice->getBlock() == op->getBlock())
        read = windowTakenBy(slice);
      if (!read || (common && read != common))
        return std::nullopt;
      common = read;
    }
    return common;
  }

  /// Empty unless it drops at least half, with bounds that are known wherever the slice may move.
  std::optional<Window> windowTakenBy(aten::SliceOp slice) const {
    Expr source(slice.getSelf());
    int64_t dim = aten::wrapDim(slice.getDim(), source.rank());
    Window window{dim, slice.getStart(), slice.getEnd(), Expr(slice.getResult()).size(dim)};
    bool isLate = llvm::any_of(lateSymbols_, [&](const SymInt &late) {
      return window.start.value_or(0).dependsOn(late.str()) ||
             window.end.value_or(0).dependsOn(late.str());
    });
    if (isLate || slice.getStep() != 1 || source.numel() == 0 || window.length == 0 ||
        2 * kernel::typicalValue(window.length) > kernel::typicalValue(source.size(dim)))
      return std::nullopt;
    return window;
  }

  void narrow(Operation *op, const Window &window) {
    OpBuilder builder(op);
    aten::Scope scope(builder, op->getLoc(), state_);
    for (OpOperand &operand : op->getOpOperands())
      if (std::optional<Window> read = windowOf(operand, window);
          read && !windows_.contains(operand.get().getDefiningOp()))
        operand.set(aten::slice(operand.get(), read->dim, read->start, read->end).value());
    aten::Meta meta = Expr(op->getResult(0)).meta();
    meta.shape[window.dim] = window.length;
    op->getResult(0).setType(meta.type(op->getContext()));
    if (isa<aten::ViewOp, aten::ExpandOp>(op))
      op->setAttr("size", aten::encode(op->getContext(), meta.shape));
  }

  aten::FunctionState state_;
  Shape lateSymbols_;
  /// The ops to narrow.
  DenseMap<Operation *, Window> windows_;
};

struct HoistSlicesPass : aten::ThrowingPass<impl::HoistSlicesBase<HoistSlicesPass>> {
  void runOrThrow() override {
    SliceHoister hoister(getOperation());
    SmallVector<Block *> blocks;
    getOperation().walk([&](Block *block) { blocks.push_back(block); });
    for (Block *block : blocks)
      hoister.hoistIn(*block);
  }
};

} // namespace
} // namespace atenc::fusion
