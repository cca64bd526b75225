// A kernel runs each scan or reduction on one core. So a long one with few independent results is
// split in two levels: one chunk per core, and then a short scan or reduction across the cores.

#include "dialects/aten/Builders.h"
#include "dialects/aten/Roles.h"
#include "dialects/aten/ops/Primitives.h"
#include "dialects/aten/ops/Sorting.h"
#include "dialects/aten/rules/Common.h"
#include "lib/targets/hpu/Passes.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/placement/Placement.h"

namespace atenc::hpu {
#define GEN_PASS_DEF_EXPANDPRIMITIVES
#include "lib/targets/hpu/Passes.h.inc"
} // namespace atenc::hpu

using namespace mlir;
using namespace atenc::aten;

namespace atenc::hpu {
namespace {

/// Below this, the extra jobs take longer than one core does.
constexpr int64_t minSharedLength = 4096;

Expr identityOf(const std::string &combiner, DType dtype) {
  Scalar lowest = lowestOf(dtype);
  if (combiner == "max")
    return castTo(lowest, dtype);
  if (combiner == "min")
    return isFloat(dtype) ? castTo(infinity, dtype) : ~castTo(lowest, dtype);
  return castTo(combiner == "add" ? 0 : 1, dtype);
}

Expr combine(const std::string &combiner, Expr lhs, Expr rhs) {
  if (combiner == "max" || combiner == "min")
    return combiner == "max" ? maximum(lhs, rhs) : minimum(lhs, rhs);
  return combiner == "add" ? lhs + rhs : lhs * rhs;
}

Shape withDimAfter(Shape shape, int64_t dim, const SymInt &size) {
  shape.insert(shape.begin() + dim + 1, size);
  return shape;
}

class Sharer {
public:
  explicit Sharer(int64_t cores) : cores_(cores) {}

  bool shares(const SymInt &results, const SymInt &length) const {
    return results.range().max < cores_ && length.range().max >= minSharedLength;
  }

  /// Each chunk's scan starts from the total of the chunks before it.
  Expr scan(Expr source, int64_t dim, DType dtype, const std::string &combiner) const {
    // A lambda, so that each of the two kernels that read the chunks gets its own gather.
    auto chunks = [&] { return widen(castTo(inChunks(source, dim, combiner), dtype)); };
    Expr totals = primScan(primReduce(chunks(), {dim + 1}, combiner), dim, combiner);
    std::vector<Expr> previous = indicesOf(totals.shape());
    previous[dim] = previous[dim] - 1;
    Expr before = primGather(totals, previous, {}, identityOf(combiner, totals.dtype()));

    Expr own = chunks();
    Expr isFirst = eq(iota(own.size(dim + 1), dim + 1, own.rank()), 0);
    Expr scanned = primScan(where(isFirst, combine(combiner, before, own), own), dim + 1, combiner);
    Shape joined = withSize(source.shape(), dim, cores_ * own.size(dim + 1));
    return primGather(view(castTo(scanned, dtype), joined), indicesOf(source.shape()));
  }

  Expr reduce(Expr source, const Dims &dims, const std::string &combiner,
              const Shape &shape) const {
    int64_t longest =
        std::ranges::max(dims, {}, [&](int64_t dim) { return source.size(dim).range().max; });
    Dims inside;
    for (int64_t dim : dims)
      inside.push_back(dim + (dim >= longest));
    Expr partials = primReduce(widen(inChunks(source, longest, combiner)), inside, combiner);
    return view(castTo(primReduce(partials, {longest}, combiner), source.dtype()), shape);
  }

private:
  /// Splits `dim` into [cores, chunk], padded with the combiner's identity.
  Expr inChunks(Expr source, int64_t dim, const std::string &combiner) const {
    SymInt chunk = max(ceilDiv(source.size(dim), cores_), 1);
    Shape shape = withDimAfter(withSize(source.shape(), dim, cores_), dim, chunk);
    std::vector<Expr> indices = indicesOf(shape);
    indices[dim] = indices[dim] * chunk + indices[dim + 1];
    indices.erase(indices.begin() + dim + 1);
    return primGather(source, indices, {}, identityOf(combiner, source.dtype()));
  }

  int64_t cores_;
};

/// A rank sort: an element's sorted position is the number of elements that order before it.
Expr sortByCounting(Expr rows, const SymInt &count, bool descending) {
  int64_t last = rows.rank() - 1;
  SymInt length = rows.size(last);
  Expr own = view(rows, withDimAfter(rows.shape(), last, 1));
  Expr other = view(rows, withDimAfter(rows.shape(), last - 1, 1));
  auto isBefore = [&](Expr lhs, Expr rhs) {
    if (descending)
      std::swap(lhs, rhs);
    return isFloat(rows.dtype()) ? (lhs < rhs) | (eq(lhs, lhs) & ne(rhs, rhs)) : lhs < rhs;
  };
  Expr isEarlier = iota(length, last + 1, last + 2) < iota(length, last, last + 2);
  Expr precedes = where(isEarlier, ~isBefore(own, other), isBefore(other, own));
  Expr places = view(primReduce(castTo(precedes, DType::I32), {last + 1}, "add"), rows.shape());

  std::vector<Expr> indices = indicesOf(rows.shape());
  Expr positions = std::exchange(indices.back(), castTo(places, DType::I64));
  return primScatter(broadcastTo(castTo(0, DType::I64), withSize(rows.shape(), last, count)),
                     indices, positions);
}

/// Null for an op that stays as it is.
Expr expansionOf(Operation *op, const Sharer &sharer) {
  Expr source(op->getOperand(0)), result(op->getResult(0));
  if (auto sort = dyn_cast<PrimSortOp>(op))
    return sortByCounting(source, sort.getCount(), sort.getDescending());
  if (source.rank() == 0)
    return {};
  if (auto reduce = dyn_cast<PrimReduceOp>(op)) {
    Dims dims = wrapDims(reduce.getDims(), source.rank());
    SymInt length = 1;
    for (int64_t dim : dims)
      length *= source.size(dim);
    return sharer.shares(result.numel(), length)
               ? sharer.reduce(source, dims, reduce.getCombiner(), result.shape())
               : Expr();
  }
  Arguments arguments(op);
  int64_t dim = wrapDim(arguments.attribute<int64_t>("dim"), source.rank());
  auto combiner = arguments.attribute<std::string>("combiner", isa<CumprodOp>(op) ? "mul" : "add");
  return sharer.shares(numel(withSize(source.shape(), dim, 1)), source.size(dim))
             ? sharer.scan(source, dim, result.dtype(), combiner)
             : Expr();
}

struct ExpandPrimitivesPass : impl::ExpandPrimitivesBase<ExpandPrimitivesPass> {
  using ExpandPrimitivesBase::ExpandPrimitivesBase;

  void runOnOperation() override {
    FunctionState state(getOperation());
    std::optional<Sharer> sharer;
    auto expand = [&](Operation *op) {
      if ((roleOf(op) != Role::Reduction && roleOf(op) != Role::Scan && !isa<PrimSortOp>(op)) ||
          Expr(op->getResult(0)).device() != deviceName)
        return;
      OpBuilder builder(op);
      Scope scope(builder, locationOfParts(op), state, deviceName.str());
      if (Expr expansion = expansionOf(op, *sharer)) {
        op->getResult(0).replaceAllUsesWith(expansion.value());
        op->erase();
      }
    };
    if (failed(reportErrors(getOperation(),
                            [&] { sharer.emplace(Machine::parse(machine).tpc.cores); })) ||
        failed(forEachOp(getOperation(), expand)))
      signalPassFailure();
  }
};

} // namespace
} // namespace atenc::hpu
