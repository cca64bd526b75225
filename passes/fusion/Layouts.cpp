#include "passes/fusion/Layouts.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/Diagnostics.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {
namespace {

class LayoutChooser {
public:
  LayoutChooser(FusionPlan &plan, aten::FunctionState &state) : plan_(plan), state_(state) {}

  void visit(Operation *op) {
    if (auto gather = dyn_cast<aten::PrimGatherOp>(op))
      rearrangeIfSampled(gather);
    std::optional<int64_t> dim = columnsOf(op);
    if (!dim)
      return;
    Expr result(op->getResult(0));
    if (result.size(*dim) == 1)
      return;
    columns_[result.value()] = *dim;
    if (*dim == result.rank() - 1) {
      if (roleOf(op) == Role::Pointwise)
        for (Value operand : op->getOperands())
          rearrangeIfTransposed(operand, result);
      return;
    }
    plan_.putInnermost(result.value(), *dim);
    if (roleOf(op) == Role::Pointwise)
      for (Value operand : op->getOperands())
        rearrangeIfSmall(operand, result, *dim);
  }

private:
  /// The dimension of the op's result that corresponds to an earlier matmul's columns, if any.
  std::optional<int64_t> columnsOf(Operation *op) const {
    Role role = roleOf(op);
    if (aten::routineOf(op) == kernel::ConvolutionAttr::getMnemonic())
      return 1;
    if (role == Role::Contraction)
      return Expr(op->getResult(0)).rank() - 1;
    if (role == Role::Host || role == Role::Update)
      return std::nullopt;
    for (Value operand : op->getOperands().take_front(role == Role::Pointwise ? 3 : 1))
      if (auto found = columns_.find(operand); found != columns_.end())
        if (std::optional<int64_t> dim = follow(op, operand, found->second))
          return dim;
    return std::nullopt;
  }

  static std::optional<int64_t> follow(Operation *op, const Expr &source, int64_t dim) {
    Expr result(op->getResult(0));
    if (auto permute = dyn_cast<aten::PermuteOp>(op)) {
      aten::Dims dims = aten::wrapDims(permute.getDims(), source.rank());
      return llvm::find(dims, dim) - dims.begin();
    }
    if (result.rank() == 0)
      return std::nullopt;
    if (roleOf(op) == Role::Pointwise)
      return result.shape() == source.shape() ? std::optional(dim) : std::nullopt;
    if (dim == source.rank() - 1)
      return roleOf(op) == Role::View ? std::optional(result.rank() - 1) : std::nullopt;
    // Windows, pooling, padding and slices leave the dimensions before `dim` unchanged.
    bool keepsOuter =
        dim < result.rank() &&
        std::equal(source.shape().begin(), source.shape().begin() + dim, result.shape().begin());
    bool keepsIt = keepsOuter && (!isa<aten::ViewOp>(op) || result.size(dim) == source.size(dim));
    return keepsIt ? std::optional(dim) : std::nullopt;
  }

  /// Stores a small, much-reused operand, such as a depthwise filter, with `dim` innermost.
  /// Otherwise each vector of it would be loaded one lane at a time.
  void rearrangeIfSmall(const Expr &operand, const Expr &result, int64_t dim) {
    constexpr int64_t minReads = 16;
    Operation *view = operand.value().getDefiningOp();
    int64_t own = dim - (result.rank() - operand.rank());
    if (!view || roleOf(view) != Role::View || columns_.contains(operand.value()) || own < 0 ||
        operand.size(own) == 1 ||
        numel(Shape(operand.shape().begin() + own + 1, operand.shape().end())) == 1 ||
        minReads * kernel::typicalValue(operand.numel()) > kernel::typicalValue(result.numel()))
      return;
    plan_.store(view);
    plan_.putInnermost(operand.value(), own);
  }

  /// Stores a broadcast operand row-major if an earlier matmul left it in another order, as one
  /// does the angles of a rotary embedding.
  void rearrangeIfTransposed(const Expr &operand, const Expr &result) {
    constexpr int64_t minReads = 2;
    if (operand.size(-1) == 1 ||
        minReads * kernel::typicalValue(operand.numel()) > kernel::typicalValue(result.numel()))
      return;
    Value base = operand.value();
    Shape index =
        aten::withSize(Shape(operand.rank(), 0), -1, SymInt::index("i", operand.size(-1)));
    for (Operation *view = base.getDefiningOp(); view && roleOf(view) == Role::View;
         view = base.getDefiningOp()) {
      index = indexThroughView(view, index);
      base = view->getOperand(0);
    }
    SymInt stride = linearize(index, plan_.stridesOf(base)).strideOf("i").value_or(1);
    if (base != operand.value() && columns_.contains(base) && stride != 0 && stride != 1) {
      plan_.store(operand.value().getDefiningOp());
      plan_.putInnermost(operand.value(), operand.rank() - 1);
    }
  }

  /// Stores an image with its channels innermost if it is read at points that come from data, as
  /// by `grid_sample`. Each point is then a few vectors, and not a load for each channel.
  void rearrangeIfSampled(aten::PrimGatherOp gather) {
    constexpr int64_t minChannels = 8, maxElementsPerRead = 4;
    Expr image(gather.getSource()), result(gather.getResult());
    auto isData = [&](Value index) {
      return !aten::symbolicElement(index, Shape(Expr(index).rank(), 0));
    };
    auto indices = llvm::to_vector(gather.getIndices());
    int64_t channel = llvm::find_if(indices, isData) - indices.begin() - 1;
    if (channel < 0 || image.rank() - channel < 3 ||
        !llvm::all_of(llvm::drop_begin(indices, channel + 1), isData) ||
        image.device() != aten::hostDevice || columns_.contains(image.value()) ||
        kernel::typicalValue(image.size(channel)) < minChannels ||
        maxElementsPerRead * kernel::typicalValue(result.numel()) <
            kernel::typicalValue(image.numel()))
      return;
    Value &copy = sampled_[{image.value(), gather->getBlock()}];
    if (!copy) {
      OpBuilder builder(gather);
      aten::Scope scope(builder, aten::locationOfParts(gather), state_);
      copy = aten::toCopy(image).value();
      plan_.store(copy.getDefiningOp());
      plan_.putInnermost(copy, channel);
    }
    gather.getSourceMutable().set(copy);
  }

  FusionPlan &plan_;
  aten::FunctionState &state_;
  DenseMap<std::pair<Value, Block *>, Value> sampled_;
  DenseMap<Value, int64_t> columns_;
};

} // namespace

void chooseLayouts(Block &body, FusionPlan &plan, aten::FunctionState &state) {
  LayoutChooser chooser(plan, state);
  body.walk([&](Operation *op) { chooser.visit(op); });
}

} // namespace atenc::fusion
