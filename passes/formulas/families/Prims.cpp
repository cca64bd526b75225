#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Prims.formulas.inc"

namespace atenc::aten {

using std::int64_t;
using MaybeDims = const std::optional<Dims> &;

static Expr decomposePrimsDiv(Expr self, Expr other) {
  return isInexact(inferred().dtype) ? self / other : div(self, other, "trunc");
}
static Expr decomposePrimsWhere(Expr pred, Expr a, Expr b) { return where(pred, a, b); }

static Expr decomposePrimsBroadcast(Expr a, const Shape &shape, const Dims &dims) {
  Shape placed(shape.size(), 1);
  for (auto [dim, size] : llvm::zip(dims, a.shape()))
    placed = withSize(placed, dim, size);
  return reshapeTo(a, placed);
}

static Expr decomposePrimsTranspose(Expr a, const Dims &permutation) {
  return permute(a, permutation);
}
static Expr decomposePrimsSqueeze(Expr a, const Dims &) { return asResult(a); }
static Expr decomposePrimsSplitDim(Expr a, int64_t, const SymInt &) { return asResult(a); }
static Expr decomposePrimsCollapse(Expr a, int64_t, int64_t) { return asResult(a); }
static Expr decomposePrimsReshape(Expr a, const Shape &) { return asResult(a); }
static Expr decomposePrimsCopyStrided(Expr a, const Shape &) { return a; }

template <int combiner>
static Expr decomposePrimsReduction(Expr inp, MaybeDims dims, std::optional<DType>) {
  constexpr std::array combiners{"add", "mul", "max", "min"};
  return asResult(reduceOver(widen(inp), dims ? wrapDims(*dims, inp.rank()) : allDims(inp.rank()),
                             combiners[combiner]));
}

static Expr decomposePrimsVar(Expr inp, MaybeDims dims, double correction, std::optional<DType>) {
  return var(inp, dims, correction);
}

static Expr decomposePrimsIota(const SymInt &length, const SymInt &start, const SymInt &step, DType,
                               const std::string &) {
  return iota(length) * step + start;
}

static Expr decomposePrimsFull(const Shape &, Expr fillValue, DType, const std::string &) {
  return fillValue;
}

static Expr decomposePrimsEmpty(const Shape &, const std::optional<Shape> &, MaybeDims, DType,
                                const std::string &) {
  return 0;
}

} // namespace atenc::aten
