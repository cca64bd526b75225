#include "passes/sharding/LocalOps.h"

#include "dialects/aten/Builders.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/rules/Common.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/sharding/Passes.h"

using namespace mlir;
using namespace atenc::aten;

namespace atenc::dist {
namespace {

Scalar identityOf(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Max)
    return lowestOf(dtype);
  if (reduction == Reduction::Min && isFloat(dtype))
    return infinity;
  // For integers and bools, ~lowest converts to the dtype's highest value.
  if (reduction == Reduction::Min)
    return -1 - lowestOf(dtype).asInteger().value_or(0).offset();
  bool multiplies = reduction == Reduction::Product;
  // The identity of a float sum is -0.0, because -0.0 + 0.0 is +0.0.
  if (isFloat(dtype))
    return multiplies ? 1.0 : -0.0;
  return dtype == DType::Bool ? Scalar(multiplies) : Scalar(int64_t{multiplies});
}

/// This rank's term of a partial tensor that equals the replicated `value`.
Expr termOf(const Expr &value, Reduction reduction, const Mesh &mesh) {
  if (mesh.rank == 0 || (reduction != Reduction::Sum && reduction != Reduction::Product))
    return value;
  return conformTo(identityOf(reduction, value.dtype()), value.meta());
}

/// `shape` with the sharded dimension replaced by [groups, run], or by [run] if groups is 1.
Shape withGroups(Shape shape, const Distribution &shard, const SymInt &run) {
  shape[shard.dim()] = run;
  if (shard.groups != 1)
    shape.insert(shape.begin() + shard.dim(), shard.groups);
  return shape;
}

int64_t runDimOf(const Distribution &shard) { return shard.dim() + (shard.groups != 1); }

Expr shardOf(const Expr &value, const Distribution &shard, const Mesh &mesh) {
  const Shape &whole = value.shape();
  Expr runs = reshapeTo(value, withGroups(whole, shard, Mesh::runLength(shard, whole)));
  SymInt chunk = shard.chunkSize();
  return reshapeTo(slice(runs, runDimOf(shard), mesh.rank * chunk, (mesh.rank + 1) * chunk),
                   mesh.localShape(shard, whole));
}

Expr onDevice(const Expr &value, StringRef device) {
  return value.device() == device ? value : toCopy(value, std::nullopt, device.str());
}

/// Builds a collective. Transports only move host memory, so device tensors go through the host.
template <typename Op>
Expr collective(const Expr &local, const Shape &whole, const Distribution &from,
                const Distribution &to, const Mesh &mesh) {
  Value operand = onDevice(local, hostDevice).value();
  MLIRContext *context = operand.getContext();
  auto typeOf = [&](const Shape &shape) {
    return Meta{shape, local.dtype(), hostDevice.str()}.type(context);
  };
  OpBuilder &builder = Scope::current().builder();
  Value result = Op::create(builder, locationOfParts(&*builder.getInsertionPoint()),
                            typeOf(mesh.localShape(to, whole)), operand,
                            placementAttr(context, from, whole, mesh),
                            placementAttr(context, to, whole, mesh), typeOf(whole));
  return onDevice(result, local.device());
}

/// All-reduces or reduce-scatters a partial tensor. f16 and bf16 are reduced in
/// f32, and rounded once.
Expr reduce(const Expr &term, Distribution from, const Distribution &to, const Mesh &mesh) {
  bool averages = from.placement.reduction == Reduction::Avg;
  if (averages)
    from = Distribution::partial(Reduction::Sum);
  auto build = to.isSharded() ? collective<ReduceScatterOp> : collective<AllReduceOp>;
  Expr total = build(widen(term), term.shape(), from, to, mesh);
  return castTo(averages ? total / mesh.ranks : total, term.dtype());
}

Expr combine(const Expr &lhs, const Expr &rhs, Reduction reduction) {
  if (reduction == Reduction::Max)
    return maximum(lhs, rhs);
  if (reduction == Reduction::Min)
    return minimum(lhs, rhs);
  return reduction == Reduction::Product ? lhs * rhs : lhs + rhs;
}

/// Each rank scans its own chunks, offset by the all-gathered totals of all preceding chunks. The
/// totals come from a separate reduction, not from the scan's last elements, so that the scan still
/// fuses with its users.
Expr scanAcrossRanks(Operation *op, Expr local, const Distribution &shard, const Mesh &mesh) {
  Expr whole(op->getResult(0));
  DType wide = opmathDType(whole.dtype());
  if (wide != whole.dtype())
    local = widen(castTo(local, whole.dtype()));
  int64_t dim = shard.dim(), runDim = runDimOf(shard);
  std::string combiner = combinerOf(op);
  Reduction reduction = reductionBy(combiner);
  Expr runs =
      shard.groups == 1
          ? local
          : view(local, withGroups(local.shape(), shard, mesh.length(shard, whole.shape())));

  Expr totals = primReduce(castTo(runs, wide), {runDim}, combiner);
  Shape own = withSize(local.shape(), dim, shard.groups);
  Expr all =
      collective<AllGatherOp>(reshapeTo(totals, own), withSize(own, dim, shard.groups * mesh.ranks),
                              {shard.placement, 1, shard.groups}, {}, mesh);
  std::vector<Expr> previous = indicesOf(own);
  previous[dim] = previous[dim] * mesh.ranks + (mesh.rank - 1);
  Expr before = primGather(primScan(all, dim, combiner), previous, {},
                           castTo(identityOf(reduction, wide), wide));

  Expr running = isa<CumsumOp>(op)    ? cumsum(runs, runDim, wide)
                 : isa<CumprodOp>(op) ? cumprod(runs, runDim, wide)
                                      : primScan(runs, runDim, combiner);
  Expr result = combine(reshapeTo(before, totals.shape()), running, reduction);
  return castTo(reshapeTo(result, local.shape()), whole.dtype());
}

/// Gathers from a row-sharded table, with zeros for other ranks' rows. Every rank checks the index
/// against the whole table, so that all ranks report one that is out of range.
Expr lookUpOwnRows(PrimGatherOp op, const std::vector<Expr> &operands, const Distribution &shard,
                   const Mesh &mesh) {
  const Shape &whole = Expr(op.getSource()).shape();
  std::vector<Expr> indices(operands.begin() + 1, operands.end() - 2);
  std::string error = op.getError().value_or("");
  if (size_t at = error.find("{dim}"); at != std::string::npos)
    error.replace(at, StringRef("{dim}").size(), std::to_string(shard.dim()));
  Expr &row = indices[shard.dim()];
  row = primGather(iota(whole[shard.dim()]), {row}, {}, {}, error, op.getWrap()) -
        mesh.start(shard, whole);
  DType dtype = operands[0].dtype();
  return primGather(operands[0], indices, (row >= 0) & (row < mesh.length(shard, whole)),
                    castTo(identityOf(Reduction::Sum, dtype), dtype), op.getError(), op.getWrap());
}

/// The local index into the sharded dimension of a gather's or a scatter's `tensor`: an iota over
/// this rank's shard, in place of the iota over the whole dimension.
Expr ownPositions(Operation *op, const Expr &tensor, const Strategy &strategy) {
  int64_t dim = strategy.operands[0].dim(), rank = std::ssize(indexDomainOf(op));
  int64_t counted = isa<PrimGatherOp>(op) ? strategy.result.dim() : dimsCountedBy(op, dim).front();
  Shape shape = Expr(op->getOperand(1 + dim)).shape();
  shape.insert(shape.begin(), rank - std::ssize(shape), 1);
  return broadcastTo(iota(tensor.size(dim), counted, rank),
                     withSize(shape, counted, tensor.size(dim)));
}

/// Derives the size of `dim` from the operand's element count where possible, so that a symbolic
/// size keeps the form that it has in the operand.
Shape localViewShape(const Expr &operand, const Shape &local, int64_t dim) {
  std::optional<SymInt> size = exactQuotient(operand.numel(), numel(withSize(local, dim, 1)));
  return withSize(local, dim, size.value_or(local[dim]));
}

Expr partOfWeight(WeightOp op, const Shape &local) {
  Expr part = weight(op.getKey() + partKeySuffix.str(), local, op.getDtype(), op.getDevice());
  part.value().getDefiningOp()->setAttr(attr::whole, encode(op.getContext(), op.getSize()));
  part.value().getDefiningOp()->setAttr(attr::placement, op->getAttr(attr::placement));
  return part;
}

Expr sameOp(Operation *op, const std::vector<Expr> &operands) {
  SmallVector<std::pair<StringRef, Attribute>> attributes;
  for (NamedAttribute attribute : op->getAttrs())
    if (attribute.getName() != attr::placement)
      attributes.emplace_back(attribute.getName(), attribute.getValue());
  return Scope::current().build(*schemaOf(op), operands, attributes)->getResult(0);
}

Expr localTerm(Operation *op, std::vector<Expr> operands, const Strategy &strategy,
               const Mesh &mesh) {
  if (auto gather = dyn_cast<PrimGatherOp>(op))
    return lookUpOwnRows(gather, operands, strategy.operands[0], mesh);
  if (isa<PrimMatmulOp>(op) && operands[0].size(-1) == 0)
    return conformTo(0, Expr(op->getResult(0)).meta());
  if (llvm::is_contained({"add", "sub"}, op->getName().stripDialect()))
    for (auto [operand, distribution] : llvm::zip_equal(operands, strategy.operands))
      if (distribution.isReplicated())
        operand = termOf(operand, Reduction::Sum, mesh);
  return sameOp(op, operands);
}

Expr localShard(Operation *op, std::vector<Expr> operands, const Strategy &strategy,
                const Mesh &mesh) {
  const Distribution &shard = strategy.result;
  Meta local = Expr(op->getResult(0)).meta();
  local.shape = mesh.localShape(shard, local.shape);
  if (auto whole = dyn_cast<WeightOp>(op))
    return partOfWeight(whole, local.shape);
  if (scansAcrossRanks(op, shard))
    return scanAcrossRanks(op, operands[0], shard, mesh);
  if (numel(local.shape) == 0 && !isa<CopyInPlaceOp>(op))
    return conformTo(0, local);
  if (isa<ViewOp>(op))
    return view(operands[0], localViewShape(operands[0], local.shape, shard.dim()));
  if (isa<ExpandOp>(op))
    return expand(operands[0], strategy.operands[0].isSharded()
                                   ? withSize(local.shape, shard.dim(),
                                              operands[0].size(strategy.operands[0].dim()))
                                   : local.shape);
  // The rules allow a slice along the sharded dimension only if it keeps the whole dimension.
  if (auto whole = dyn_cast<SliceOp>(op);
      whole && wrapDim(whole.getDim(), std::ssize(local.shape)) == shard.dim())
    return operands[0];
  if (isa<PrimGatherOp, PrimScatterOp>(op) && strategy.operands[0].isSharded())
    operands[1 + strategy.operands[0].dim()] = ownPositions(op, operands[0], strategy);
  return sameOp(op, operands);
}

} // namespace

Expr redistribute(const Expr &local, const Shape &whole, const Distribution &from,
                  const Distribution &to, const Mesh &mesh) {
  if (from == to)
    return local;
  if (to.isPartial())
    return termOf(redistribute(local, whole, from, {}, mesh), to.placement.reduction, mesh);
  if (from.isReplicated())
    return shardOf(local, to, mesh);
  if (from.isPartial())
    return reduce(local, from, to, mesh);
  return (to.isSharded() ? collective<AllToAllOp> : collective<AllGatherOp>)(local, whole, from, to,
                                                                             mesh);
}

Expr localResult(Operation *op, std::vector<Expr> operands, const Strategy &strategy,
                 const Mesh &mesh) {
  return (strategy.result.isPartial() ? localTerm : localShard)(op, std::move(operands), strategy,
                                                                mesh);
}

} // namespace atenc::dist
