// A primitive's sharding rule only lists its axes: which dimensions of its operands and its result
// correspond. The strategies are derived from the axes.

#include "passes/sharding/Rules.h"

#include "dialects/aten/ElementIndices.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/ops/Sorting.h"
#include "dialects/aten/rules/Common.h"
#include "dialects/kernel/Kernel.h"

#include <cmath>

using namespace mlir;
using atenc::aten::allDims;
using atenc::aten::Dims;
using atenc::aten::Expr;
using atenc::aten::Role;

namespace atenc::dist {
namespace {

using Axis = Rules::Axis;
using Use = Rules::Use;
using Axes = std::vector<Axis>;

Expr resultOf(Operation *op) { return op->getResult(0); }

/// The axis for dimension `dim` of `shape`, to which the operands from `first` on broadcast.
/// Nullopt if an operand's size there is not known to be either 1 or `shape[dim]`.
std::optional<Axis> broadcastAxis(Operation *op, const Shape &shape, int64_t dim,
                                  unsigned first = 0) {
  Axis axis{std::vector<std::optional<Use>>(first), dim};
  for (Expr operand : op->getOperands().drop_front(first)) {
    int64_t own = operand ? dim - (std::ssize(shape) - operand.rank()) : -1;
    bool isUsed = own >= 0 && operand.size(own) == shape[dim];
    if (own >= 0 && !isUsed && operand.size(own) != 1)
      return std::nullopt;
    axis.operands.push_back(isUsed ? std::optional(Use{own}) : std::nullopt);
  }
  return axis;
}

/// The broadcast axes of all but the last `kept` dimensions of the result.
Axes broadcastAxes(Operation *op, int64_t kept = 0, unsigned first = 0) {
  Axes axes;
  for (int64_t dim = 0; dim < resultOf(op).rank() - kept; ++dim)
    if (std::optional<Axis> axis = broadcastAxis(op, resultOf(op).shape(), dim, first))
      axes.push_back(*axis);
  return axes;
}

/// For an op whose one operand has the rank of its result: the dimensions that keep their size.
Axes unchangedAxes(Operation *op, int64_t kept = 0) {
  Axes axes;
  for (int64_t dim = 0; dim < resultOf(op).rank() - kept; ++dim)
    if (Expr(op->getOperand(0)).size(dim) == resultOf(op).size(dim))
      axes.push_back({{Use{dim}}, dim});
  return axes;
}

Axes permuteAxes(aten::PermuteOp op) {
  Axes axes;
  for (int64_t source : aten::wrapDims(op.getDims(), resultOf(op).rank()))
    axes.push_back({{Use{source}}, std::ssize(axes)});
  return axes;
}

Axes reductionAxes(aten::PrimReduceOp op) {
  Dims reduced = aten::wrapDims(op.getDims(), resultOf(op).rank());
  Axes axes;
  for (int64_t dim : allDims(resultOf(op).rank()))
    axes.push_back({{Use{dim}},
                    llvm::is_contained(reduced, dim) ? std::nullopt : std::optional(dim),
                    reductionBy(op.getCombiner())});
  return axes;
}

Axes matmulAxes(aten::PrimMatmulOp op) {
  Expr lhs(op.getSelf()), rhs(op.getOther());
  int64_t rank = resultOf(op).rank();
  Axes axes = broadcastAxes(op, /*kept=*/2);
  axes.push_back({{Use{lhs.rank() - 2}, std::nullopt}, rank - 2});
  axes.push_back({{std::nullopt, Use{rhs.rank() - 1}}, rank - 1});
  if (lhs.size(-1) == rhs.size(-2))
    axes.push_back({{Use{lhs.rank() - 1}, Use{rhs.rank() - 2}}, std::nullopt});
  return axes;
}

/// Attention shards by batch, by heads (in whole groups that share a key head), and by query rows
/// unless it is causal.
Axes attentionAxes(Operation *op) {
  Expr result = resultOf(op), query(op->getOperand(0));
  Axes axes = broadcastAxes(op, /*kept=*/2);
  auto addWithMask = [&](int64_t dim, const std::optional<Use> &key,
                         const std::optional<Use> &value) {
    if (std::optional<Axis> axis = broadcastAxis(op, result.shape(), result.rank() + dim, 3)) {
      axis->operands = {Use{query.rank() + dim}, key, value, axis->operands.back()};
      axes.push_back(*axis);
    }
  };
  if (!aten::Arguments(op).attribute("is_causal", false))
    addWithMask(-2, std::nullopt, std::nullopt);
  Expr key(op->getOperand(1)), value(op->getOperand(2));
  if (key.rank() > 2 && key.size(-3) != 1 && key.size(-3) != result.size(-3)) {
    SymInt members = floorDiv(result.size(-3), key.size(-3));
    addWithMask(-3, Use{key.rank() - 3, members}, Use{value.rank() - 3, members});
  }
  return axes;
}

/// Axes along which the index into `dim` is an iota. Each rank then indexes only its own
/// shard of the tensor.
Axes countedAxes(Operation *op, int64_t dim) {
  bool scatters = isa<aten::PrimScatterOp>(op);
  Axes axes;
  for (int64_t counted : dimsCountedBy(op, dim)) {
    if (std::optional<Axis> axis = broadcastAxis(op, indexDomainOf(op), counted, 1)) {
      axis->operands[0] = Use{dim};
      axis->operands[1 + dim].reset();
      axis->result = scatters ? dim : counted;
      axes.push_back(*axis);
    }
    if (scatters)
      break;
  }
  return axes;
}

Axes gatherAxes(aten::PrimGatherOp op) {
  Axes axes = broadcastAxes(op, /*kept=*/0, /*first=*/1);
  bool isLookUp = op.getError() && !Expr(op.getOnlyIf()) && !Expr(op.getOtherwise());
  for (int64_t dim : allDims(Expr(op.getSource()).rank())) {
    Axes counted = countedAxes(op, dim);
    llvm::append_range(axes, counted);
    if (!isLookUp || !counted.empty())
      continue;
    // As in a row-sharded embedding: each rank looks up its own rows, and gives 0 for the others.
    Axis &rows = axes.emplace_back(Axis{.allowsGroups = false});
    rows.operands.resize(op->getNumOperands());
    rows.operands[0] = Use{dim};
  }
  return axes;
}

Axes scatterAxes(aten::PrimScatterOp op) {
  Axes axes;
  for (int64_t dim : allDims(resultOf(op).rank()))
    llvm::append_range(axes, countedAxes(op, dim));
  return axes;
}

Axes axesOf(Operation *op) {
  if (op->getNumResults() != 1 || !isa<aten::TensorType>(op->getResult(0).getType()))
    return {};
  if (aten::routineOf(op) == kernel::AttentionAttr::getMnemonic())
    return attentionAxes(op);
  return llvm::TypeSwitch<Operation *, Axes>(op)
      .Case(permuteAxes)
      .Case(reductionAxes)
      .Case(matmulAxes)
      .Case(gatherAxes)
      .Case(scatterAxes)
      .Case<aten::ExpandOp, aten::ToCopyOp, aten::CopyInPlaceOp>(
          [&](auto) { return broadcastAxes(op); })
      .Case([&](aten::SliceOp) { return unchangedAxes(op); })
      .Case([&](aten::PrimSortOp) { return unchangedAxes(op, /*kept=*/1); })
      .Default([&](auto) {
        Role role = aten::roleOf(op);
        return role == Role::Pointwise ? broadcastAxes(op)
               : role == Role::Scan    ? unchangedAxes(op)
                                       : Axes();
      });
}

/// The shardings of `to`, a reshape of `from`, that give each rank the same elements as `shard`.
Distributions reshaped(const Distribution &shard, const Expr &from, const Expr &to) {
  return from.numel() == 0 ? Distributions() : unflatten(flatten(shard, from.shape()), to.shape());
}

/// Whether `factor` is known to distribute over a float sum. An infinite factor does not, because
/// it turns a zero term into NaN.
bool isTameFactor(Expr factor) {
  DType dtype = factor.dtype();
  if (auto copy = factor.value().getDefiningOp<aten::ToCopyOp>();
      copy && aten::opmathDType(dtype) == dtype && isFloat(dtype))
    factor = copy.getSelf();
  std::optional<aten::Scalar> literal = factor.literal();
  if (!literal)
    return false;
  if (std::optional<double> value = literal->asDouble())
    return std::isnormal(static_cast<float>(*value));
  return ne(literal->asInteger().value_or(0), 0).isTrue();
}

/// Whether op(reduce(terms)) == reduce(op(term)), so that a partial `operand` can stay partial.
bool commutes(Operation *op, unsigned operand, Reduction reduction) {
  Role role = aten::roleOf(op);
  if (role == Role::View || isa<aten::ToCopyOp>(op))
    return true;
  if (role == Role::Reduction || role == Role::Scan)
    return reductionBy(combinerOf(op)) == reduction;
  if (reduction != Reduction::Sum || role != Role::Pointwise)
    return false;
  StringRef name = op->getName().stripDialect();
  DType dtype = resultOf(op).dtype();
  if (name == "mul" && !isFloat(dtype))
    return true;
  if (name == "mul" || (name == "div" && operand == 0 && isFloat(dtype)))
    return aten::opmathDType(dtype) == dtype && isTameFactor(op->getOperand(1 - operand));
  // For add and sub, partitioning applies a replicated operand on one rank only.
  return name == "neg" || name == "add" || name == "sub";
}

} // namespace

Rules::Rules(Operation *op) : op_(op), axes_(axesOf(op)) {}

void Rules::addSharing(std::vector<Strategy> &strategies, const Axis &axis,
                       const Distribution &shard) const {
  if (shard.groups != 1 && !axis.allowsGroups)
    return;
  Strategy strategy = replicated();
  for (auto [own, use, operand] : llvm::zip(strategy.operands, axis.operands, op_->getOperands())) {
    if (!use)
      continue;
    own = shard.along(use->dim);
    own.chunk = exactQuotient(shard.chunkSize(), use->scale);
    if (!own.chunk || !exactQuotient(Expr(operand).size(use->dim), shard.groups))
      return;
  }
  strategy.result = axis.result ? shard.along(*axis.result) : Distribution::partial(axis.reduction);
  strategies.push_back(std::move(strategy));
}

std::vector<Strategy> Rules::taking(unsigned operand, const Distribution &distribution) const {
  if (distribution.isPartial())
    return takingPartial(operand, distribution);
  std::vector<Strategy> strategies;
  if (isa<aten::ViewOp>(op_))
    for (const Distribution &result : reshaped(distribution, op_->getOperand(0), resultOf(op_)))
      strategies.push_back({{distribution}, result});
  for (const Axis &axis : axes_)
    if (const std::optional<Use> &use = axis.operands[operand];
        use && use->dim == distribution.dim())
      addSharing(
          strategies, axis,
          {distribution.placement, distribution.chunkSize() * use->scale, distribution.groups});
  return strategies;
}

std::vector<Strategy> Rules::takingPartial(unsigned operand, const Distribution &partial) const {
  // A dtype conversion does not commute with the reduction: it would round or widen each term.
  auto isUnconverted = [&](Value value) {
    return isa<aten::TensorType>(value.getType()) && Expr(value).dtype() == resultOf(op_).dtype();
  };
  if (op_->getNumResults() != 1 || !isa<aten::TensorType>(op_->getResult(0).getType()) ||
      !isUnconverted(op_->getOperand(operand)))
    return {};
  std::vector<Strategy> strategies;
  if (commutes(op_, operand, partial.placement.reduction)) {
    strategies.push_back({replicated().operands, partial});
    strategies.back().operands[operand] = partial;
  }
  bool adds =
      !strategies.empty() && llvm::is_contained({"add", "sub"}, op_->getName().stripDialect());
  if ((adds || isa<aten::CopyInPlaceOp>(op_)) && llvm::all_of(op_->getOperands(), isUnconverted))
    strategies.push_back({{partial, partial}, partial});
  return strategies;
}

std::vector<Strategy> Rules::giving(const Distribution &shard) const {
  std::vector<Strategy> strategies;
  if (isa<aten::WeightOp>(op_) && shard.groups == 1)
    strategies.push_back({{}, shard});
  if (isa<aten::ViewOp>(op_))
    for (const Distribution &source : reshaped(shard, resultOf(op_), op_->getOperand(0)))
      strategies.push_back({{source}, shard});
  for (const Axis &axis : axes_)
    if (axis.result == shard.dim())
      addSharing(strategies, axis, shard);
  return strategies;
}

bool Rules::allow(const Strategy &strategy) const {
  if (strategy == replicated() ||
      (strategy.result.isSharded() && llvm::is_contained(giving(strategy.result), strategy)))
    return true;
  return llvm::any_of(llvm::enumerate(strategy.operands), [&](auto operand) {
    return !operand.value().isReplicated() &&
           llvm::is_contained(taking(operand.index(), operand.value()), strategy);
  });
}

std::string combinerOf(Operation *op) {
  return aten::Arguments(op).attribute<std::string>("combiner",
                                                    isa<aten::CumprodOp>(op) ? "mul" : "add");
}

Reduction reductionBy(StringRef combiner) {
  return llvm::StringSwitch<Reduction>(combiner)
      .Case("mul", Reduction::Product)
      .Case("max", Reduction::Max)
      .Case("min", Reduction::Min)
      .Default(Reduction::Sum);
}

bool scansAcrossRanks(Operation *op, const Distribution &result) {
  return result.isSharded() && aten::roleOf(op) == Role::Scan &&
         result.dim() ==
             aten::wrapDim(aten::Arguments(op).attribute<int64_t>("dim"), resultOf(op).rank());
}

Shape indexDomainOf(Operation *op) {
  if (isa<aten::PrimGatherOp>(op))
    return resultOf(op).shape();
  Shape domain;
  for (Expr operand : op->getOperands().drop_front()) {
    if (!operand)
      continue;
    domain.insert(domain.begin(), std::max<int64_t>(operand.rank() - std::ssize(domain), 0), 1);
    for (auto [size, own] : llvm::zip(llvm::reverse(domain), llvm::reverse(operand.shape())))
      size = size == 1 ? own : size;
  }
  return domain;
}

Dims dimsCountedBy(Operation *op, int64_t dim) {
  Shape domain = indexDomainOf(op), positions;
  if (numel(domain) == 0)
    return {};
  for (const SymInt &size : domain)
    positions.push_back(size == 1 ? 0 : SymInt::index(concat("i", positions.size()), size));
  Value index = op->getOperand(1 + dim);
  std::optional<SymInt> element =
      aten::symbolicElement(index, aten::broadcastIndex(index, positions));
  Dims counted;
  for (int64_t each : allDims(std::ssize(domain)))
    if (element == positions[each] && domain[each] == Expr(op->getOperand(0)).size(dim))
      counted.push_back(each);
  return counted;
}

} // namespace atenc::dist
