#include "passes/fusion/KernelWalk.h"

#include "dialects/aten/rules/Common.h"
#include "passes/fusion/Scatters.h"

using namespace mlir;
using atenc::aten::Expr;

namespace atenc::fusion {

KernelWalk::KernelWalk(Operation *root, FusionPlan &plan, LoopNest &nest, Group &group)
    : root_(root), plan_(plan), nest_(nest), group_(group) {
  nest.clear();
}

Value KernelWalk::destination() const {
  return roleOf(root_) == Role::Update ? root_->getOperand(0) : root_->getResult(0);
}

bool KernelWalk::isOrdered() const {
  auto scatter = dyn_cast<aten::PrimScatterOp>(root_);
  return scatter && !runsInAnyOrder(scatter);
}

/// The shape that the indices and the source broadcast to. Corresponding sizes are equal or 1.
static Shape domainOf(aten::PrimScatterOp scatter) {
  Shape shape;
  for (Expr operand : llvm::drop_begin(scatter->getOperands())) {
    if (!operand)
      continue;
    shape.insert(shape.begin(), std::max<int64_t>(operand.rank() - std::ssize(shape), 0), 1);
    for (auto [size, own] : llvm::zip(llvm::reverse(shape), llvm::reverse(operand.shape())))
      size = size.range().max == 1 && own != 1 ? own : size;
  }
  return shape;
}

std::optional<Shape> KernelWalk::addDomain() {
  auto scatter = dyn_cast<aten::PrimScatterOp>(root_);
  Shape shape = scatter ? domainOf(scatter) : Expr(destination()).shape();
  aten::Dims order = aten::allDims(std::ssize(shape));
  // An ordered scatter iterates as its indices do; other kernels follow the result's layout.
  if (!isOrdered() && std::ssize(shape) == Expr(destination()).rank()) {
    Shape strides = plan_.stridesOf(destination());
    std::ranges::sort(order, {}, [&](int64_t dim) {
      return std::pair(-kernel::typicalValue(strides[dim]), dim);
    });
  }
  Shape index(shape.size());
  for (int64_t dim : order)
    index[dim] = nest_.addLoops(root_, dim, shape[dim], domain_);
  if (numel(shape) == 0)
    return std::nullopt;
  return writtenIndex_ = index;
}

Shape KernelWalk::addReducedLoops(aten::PrimReduceOp reduce, Shape index, kernel::Loops &loops) {
  Expr source(reduce.getSelf());
  aten::Dims dims = aten::wrapDims(reduce.getDims(), source.rank());
  llvm::sort(dims);
  for (int64_t dim : dims)
    index[dim] = nest_.addLoops(reduce, dim, source.size(dim), loops);
  return index;
}

bool KernelWalk::isTrivial(Operation *op) {
  Expr source(op->getOperand(0));
  auto reduce = dyn_cast<aten::PrimReduceOp>(op);
  if (!reduce)
    return source.size(scannedDim(op)).range().max == 1;
  return llvm::all_of(aten::wrapDims(reduce.getDims(), source.rank()),
                      [&](int64_t dim) { return source.size(dim) == 1; });
}

int64_t KernelWalk::scannedDim(Operation *scan) {
  return aten::wrapDim(aten::Arguments(scan).attribute<int64_t>("dim"),
                       Expr(scan->getOperand(0)).rank());
}

Operation *KernelWalk::inlinedView(Value value) {
  Operation *view = value.getDefiningOp();
  return view && roleOf(view) == Role::View && group_.mayInline(view) ? view : nullptr;
}

bool KernelWalk::isOverwritten(Value tensor, const Shape &index) const {
  return isa<aten::CopyInPlaceOp>(root_) && tensor == destination() && index == writtenIndex_;
}

std::optional<SymInt> KernelWalk::knownIndex(Operation *op, Value tensor, const Shape &index,
                                             const SymInt &size) {
  std::optional<SymInt> known = aten::symbolicElement(tensor, broadcastIndex(tensor, index));
  if (known && aten::Arguments(op).attribute("wrap", false))
    return choose(lt(*known, 0), *known + size, *known);
  return known;
}

bool KernelWalk::isInRange(const std::optional<SymInt> &known, const SymInt &size) {
  return known && ge(*known, 0).isTrue() && lt(*known, size).isTrue();
}

SymInt KernelWalk::assumeInRange(const std::optional<SymInt> &known, const SymInt &size) {
  SymInt position = SymInt::index(concat("v", assumed_.size()), size);
  if (position.atom())
    assumed_.emplace(position.atom()->name, known);
  return position;
}

bool KernelWalk::usesAssumedIndex(const Shape &index) const {
  return llvm::any_of(llvm::make_first_range(assumed_), [&](const std::string &name) {
    return llvm::any_of(index, [&](const SymInt &part) { return part.dependsOn(name); });
  });
}

SymInt KernelWalk::resolve(const SymInt &expression) const {
  if (assumed_.empty())
    return expression;
  return expression.substitute([&](const Atom &atom) -> std::optional<SymInt> {
    auto found = assumed_.find(atom.name);
    if (found == assumed_.end() || !found->second)
      return std::nullopt;
    return resolve(*found->second);
  });
}

kernel::Loops without(kernel::Loops loops, const kernel::Loops &removed) {
  llvm::erase_if(loops,
                 [&](const kernel::Loop &loop) { return llvm::is_contained(removed, loop); });
  return loops;
}

} // namespace atenc::fusion
