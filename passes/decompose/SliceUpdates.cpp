#include "passes/decompose/SliceUpdates.h"

#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Primitives.h"
#include "passes/formulas/Expand.h"
#include "passes/formulas/Formula.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace atenc::aten {
namespace {

/// Up to this many updates of one tensor are cheaper fused into one kernel.
constexpr size_t maxFusedUpdates = 4;

bool isSelectScatter(Operation *op) { return op->getName().stripDialect() == "select_scatter"; }

bool isSliceUpdate(Operation *op) {
  return isSelectScatter(op) || op->getName().stripDialect() == "slice_scatter";
}

/// The views from `view` down to `base`; empty if those do not lead there.
std::optional<SmallVector<Operation *>> viewsBetween(Value view, Value base) {
  SmallVector<Operation *> views;
  for (; view != base; view = views.back()->getOperand(0)) {
    if (!view.getDefiningOp() || roleOf(view.getDefiningOp()) != Role::View)
      return std::nullopt;
    views.push_back(view.getDefiningOp());
  }
  return views;
}

Shape indexThroughViews(ArrayRef<Operation *> views, Shape index) {
  for (Operation *view : views)
    index = indexThroughView(view, index);
  return index;
}

bool isAlwaysInRange(const Expr &index, const SymInt &size) {
  std::optional<SymInt> known = symbolicElement(index.value(), indexVariables(index.shape(), "k"));
  return known && ge(*known, 0).isTrue() && lt(*known, size).isTrue();
}

/// An affine map: for each dimension of its result, a start and a step for each variable.
using AffineIndex = std::vector<std::pair<SymInt, Shape>>;

std::optional<AffineIndex> asAffine(const Shape &index, const Shape &variables) {
  auto isFixed = [&](const SymInt &part) {
    return llvm::none_of(variables, [&](const SymInt &variable) {
      return variable.atom() && part.dependsOn(variable.atom()->name);
    });
  };
  AffineIndex affine;
  for (SymInt start : index) {
    Shape steps;
    for (const SymInt &variable : variables) {
      std::optional<SymInt> step = variable.atom() ? start.strideOf(variable.atom()->name) : 0;
      if (!step || !isFixed(*step))
        return std::nullopt;
      start = start - steps.emplace_back(*step) * variable;
    }
    affine.emplace_back(start, steps);
  }
  return affine;
}

/// The scatter's indices, each wrapped and checked as the scatter itself would.
std::vector<Expr> checkedIndicesOf(PrimScatterOp scatter) {
  std::vector<Expr> indices;
  for (auto [index, size] : llvm::zip(scatter.getIndices(), Expr(scatter.getSelf()).shape())) {
    std::optional<std::string> error = scatter.getError();
    if (size_t at = error ? error->find("{dim}") : std::string::npos; at != std::string::npos)
      error->replace(at, std::strlen("{dim}"), std::to_string(indices.size()));
    indices.push_back(!error || isAlwaysInRange(index, size)
                          ? castTo(index, DType::I64)
                          : primGather(iota(size), {index}, {}, {}, error, scatter.getWrap()));
  }
  return indices;
}

Expr stepped(const SymInt &start, const Shape &steps, const std::vector<Expr> &indices) {
  Expr sum = castTo(start, DType::I64);
  for (auto [step, index] : llvm::zip_equal(steps, indices))
    if (step != 0)
      sum = sum + index * step;
  return sum;
}

} // namespace

struct SliceUpdates::Slice {
  explicit Slice(Operation *op) : whole(op->getOperand(0)) {
    Arguments arguments(op);
    dim = wrapDim(arguments.attribute<int64_t>("dim", 0), whole.rank());
    SymInt size = whole.size(dim), length = 1;
    if (isSelectScatter(op)) {
      start = arguments.attribute<SymInt>("index");
      start = choose(lt(start, 0), start + size, start);
    } else {
      step = arguments.attribute<SymInt>("step", 1);
      SliceBounds bounds = sliceBounds(size, arguments.attribute<std::optional<SymInt>>("start"),
                                       arguments.attribute<std::optional<SymInt>>("end"), step);
      std::tie(start, length) = std::pair(bounds.start, bounds.length);
    }
    shape = withSize(whole.shape(), dim, length);
  }

  Expr whole;
  int64_t dim = 0;
  SymInt start, step = 1;
  Shape shape;
};

SliceUpdates::SliceUpdates(func::FuncOp function, const UpdatedMemory &memory, FunctionState &state)
    : memory_(memory), state_(state) {
  // For each value, the updates that led to it, from the latest back.
  DenseMap<Value, Operation *> latest;
  DenseMap<Operation *, Operation *> previous;
  function.walk([&](Operation *op) {
    if (!schemaOf(op) || op->getNumResults() != 1 || !(isSliceUpdate(op) || schemaOf(op)->isView))
      return;
    Operation *before = latest.lookup(op->getOperand(0));
    latest[op->getResult(0)] = isSliceUpdate(op) ? op : before;
    if (!isSliceUpdate(op))
      return;
    previous[op] = before;
    SmallVector<Operation *> series;
    for (; op && series.size() <= maxFusedUpdates; op = previous.lookup(op))
      series.push_back(op);
    if (series.size() > maxFusedUpdates)
      inLongSeries_.insert_range(series);
  });
}

bool SliceUpdates::scatter(Operation *op) {
  if (!isSliceUpdate(op))
    return false;
  Value whole = op->getOperand(0);
  if (!inLongSeries_.erase(op) && !withoutViews(whole).getDefiningOp<PrimScatterOp>() &&
      !memory_.holds(whole))
    return false;
  Slice slice(op);
  if (slice.shape == slice.whole.shape() || numel(slice.shape) == 0)
    return false;

  guardOperands(op, state_);
  OpBuilder builder(op);
  Scope scope(builder, locationOfParts(op), state_, slice.whole.device().str());
  Expr updated = mergeInnerScatter(slice, op->getOperand(1));
  op->getResult(0).replaceAllUsesWith(
      (updated ? updated : scatterSource(slice, op->getOperand(1))).value());
  op->erase();
  return true;
}

Expr SliceUpdates::scatterSource(const Slice &slice, const Expr &source) {
  std::vector<Expr> indices = indicesOf(slice.shape);
  indices[slice.dim] = stepped(slice.start, {slice.step}, {indices[slice.dim]});
  Expr converted =
      conformTo(source, {source.shape(), slice.whole.dtype(), slice.whole.device().str()});
  Expr updated = primScatter(slice.whole, indices, reshapeTo(converted, slice.shape));
  inRange_.insert(updated.value().getDefiningOp());
  return updated;
}

Expr SliceUpdates::mergeInnerScatter(const Slice &slice, Value source) {
  auto inner = withoutViews(source).getDefiningOp<PrimScatterOp>();
  if (!inner || Expr(inner.getOnlyIf()) || !(inner.getError() || inRange_.contains(inner)) ||
      inner->getBlock() != Scope::current().builder().getInsertionBlock())
    return {};
  Expr part(inner.getSelf());
  auto toPart = viewsBetween(source, inner),
       toWhole = viewsBetween(part.value(), slice.whole.value());
  if (!toPart || !toWhole || part.numel() != numel(slice.shape))
    return {};

  // Each element of the source must be the one that the part took from the same place.
  Shape inSlice = indexVariables(slice.shape, "i"), inSource = inSlice;
  if (Expr(source).rank() < slice.whole.rank())
    inSource.erase(inSource.begin() + slice.dim);
  if (indexThroughViews(*toWhole, indexThroughViews(*toPart, inSource)) !=
      withSize(inSlice, slice.dim, slice.start + inSlice[slice.dim] * slice.step))
    return {};
  Shape inPart = indexVariables(part.shape(), "j");
  std::optional<AffineIndex> place = asAffine(indexThroughViews(*toWhole, inPart), inPart);
  // An index into a dimension of size 1 would vanish, and with it the repeats that it stands for.
  for (auto [index, size] : llvm::zip(inner.getIndices(), part.shape()))
    if (!place || (size == 1 && Expr(index).numel() != 1))
      return {};

  OpBuilder builder(inner);
  Scope scope(builder, inner.getLoc(), state_, slice.whole.device().str());
  std::vector<Expr> given = checkedIndicesOf(inner), indices;
  for (const auto &[start, steps] : place.value_or(AffineIndex()))
    indices.push_back(stepped(start, steps, given));
  Expr updated = primScatter(slice.whole, indices, inner.getSource(), {}, inner.getCombiner());
  inRange_.insert(updated.value().getDefiningOp());

  // Others who read the updated part now view the updated whole.
  IRMapping viewsOfUpdated;
  viewsOfUpdated.map(slice.whole.value(), updated.value());
  for (Operation *view : llvm::reverse(*toWhole))
    builder.clone(*view, viewsOfUpdated);
  inner.replaceAllUsesWith(viewsOfUpdated.lookup(part.value()));
  inRange_.erase(inner);
  inner.erase();
  return updated;
}

} // namespace atenc::aten
