#include "dialects/aten/rules/Einsum.h"
#include "dialects/aten/rules/Joining.h"
#include "dialects/aten/rules/Window.h"
#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Einsum.formulas.inc"

namespace atenc::aten {

static std::int64_t positionOf(const Dims &dims, std::int64_t dim) {
  return llvm::find(dims, dim) - dims.begin();
}

static Shape sizesOf(const Shape &shape, const Dims &dims) {
  Shape sizes;
  for (std::int64_t dim : dims)
    sizes.push_back(shape[dim]);
  return sizes;
}

/// `operand` with a dimension for each of `labels`, in their order; of size 1 for those it lacks.
static Expr align(Expr operand, const Dims &own, const Dims &labels) {
  Dims order;
  Shape shape;
  for (std::int64_t label : labels) {
    bool has = llvm::is_contained(own, label);
    shape.push_back(has ? operand.size(positionOf(own, label)) : 1);
    if (has)
      order.push_back(positionOf(own, label));
  }
  if (order.size() == own.size())
    return reshapeTo(permute(operand, order), shape);
  // A repeated label takes a diagonal.
  std::vector<Expr> all = indicesOf(shape), indices;
  for (std::int64_t label : own)
    indices.push_back(all[positionOf(labels, label)]);
  return primGather(operand, indices);
}

/// Contracts two aligned operands over the dimensions `depth`, as a matmul. Neither operand has
/// size 1 along them.
static Expr multiplyMatrices(Expr lhs, Expr rhs, const Dims &depth) {
  // Batch dimensions are those that both operands have, plus all but the last that only `lhs` has.
  Dims batch, rows, columns;
  for (std::int64_t dim : allDims(lhs.rank()))
    if (!llvm::is_contained(depth, dim))
      (lhs.size(dim) == 1 ? columns : rhs.size(dim) == 1 ? rows : batch).push_back(dim);
  // A product of two vectors reuses nothing, and would fill one element of a matmul's tile.
  if (countOver(lhs, rows) == 1 && countOver(rhs, columns) == 1)
    return sumOver(widen(lhs) * widen(rhs), depth);
  while (rows.size() > 1) {
    batch.push_back(rows.front());
    rows.erase(rows.begin());
  }
  auto asMatrices = [&](Expr operand, const Dims &first, const Dims &second, const Dims &unit) {
    Dims order = batch;
    llvm::append_range(order, llvm::concat<const std::int64_t>(first, second, unit));
    return view(permute(operand, order),
                joinShapes({sizesOf(operand.shape(), batch),
                            {countOver(operand, first), countOver(operand, second)}}));
  };
  Expr product =
      primMatmul(asMatrices(lhs, rows, depth, columns), asMatrices(rhs, depth, columns, rows));

  Dims order = batch;
  llvm::append_range(order, llvm::concat<std::int64_t>(rows, columns));
  Shape shape = broadcastShapes({lhs, rhs});
  return align(view(product, sizesOf(shape, order)), order, allDims(lhs.rank()));
}

/// The product of two aligned operands, summed over `dims`.
static Expr contractPair(Expr lhs, Expr rhs, const Dims &dims) {
  Dims lhsOnly, rhsOnly, depth;
  for (std::int64_t dim : dims)
    (rhs.size(dim) == 1 ? lhsOnly : lhs.size(dim) == 1 ? rhsOnly : depth).push_back(dim);
  auto summed = [](Expr operand, const Dims &own) {
    return countOver(operand, own) == 1 ? operand
                                        : sum(operand, own, /*keepdim=*/true, operand.dtype());
  };
  lhs = summed(lhs, lhsOnly);
  rhs = summed(rhs, rhsOnly);
  if (depth.empty())
    return lhs * rhs;
  return castTo(multiplyMatrices(lhs, rhs, depth), lhs.dtype());
}

/// From left to right, summing over each label as soon as no later operand has it.
static Expr contract(llvm::ArrayRef<Expr> operands, const Subscripts &subscripts) {
  Dims labels = subscripts.labels();
  Dims summed = dimsBetween(std::ssize(subscripts.result), std::ssize(labels));
  std::vector<Expr> aligned;
  for (auto [operand, own] : llvm::zip_equal(operands, subscripts.operands))
    aligned.push_back(align(castTo(operand, inferred().dtype), own, labels));

  Expr product = aligned.front();
  for (auto next = aligned.begin() + 1; next != aligned.end(); ++next) {
    Dims finished = summed;
    std::erase_if(finished, [&](std::int64_t dim) {
      return std::any_of(next + 1, aligned.end(), [&](Expr later) { return later.size(dim) != 1; });
    });
    product = contractPair(product, *next, finished);
  }
  return asResult(aligned.size() == 1 ? sumOver(widen(product), summed) : product);
}

static Expr decomposeEinsum(const std::string &equation, const std::vector<Expr> &tensors,
                            const std::optional<Dims> &) {
  return contract(tensors, parseEquation(equation, tensors));
}

static Expr decomposeTensordot(Expr self, Expr other, const Dims &dimsSelf, const Dims &dimsOther) {
  return contract({self, other}, pairDimensions(self, other, dimsSelf, dimsOther));
}

static Expr decomposeInner(Expr self, Expr other) {
  return contract({self, other}, pairLastDimensions(self, other));
}

static Expr decomposeBilinear(Expr input1, Expr input2, Expr weight, Expr bias) {
  Expr product = contract({input1, weight, input2}, bilinearSubscripts(input1, input2, weight));
  return bias ? product + bias : product;
}

static Expr decomposeTrilinear(Expr i1, Expr i2, Expr i3, const Dims &expand1, const Dims &expand2,
                               const Dims &expand3, const Dims &sumdim, std::int64_t) {
  return contract({i1, i2, i3},
                  expandedSubscripts({i1, i2, i3}, {expand1, expand2, expand3}, sumdim));
}

static Expr decomposeTrace(Expr self) { return sum(diagonal(self)); }

static Expr decomposeCross(Expr self, Expr other, std::int64_t dim) {
  auto rotated = [&](Expr vectors, std::int64_t steps) {
    return widen(roll(vectors, {-steps}, {dim}));
  };
  return rotated(self, 1) * rotated(other, 2) - rotated(self, 2) * rotated(other, 1);
}

static Expr decomposeCrossAlong(Expr self, Expr other, std::optional<std::int64_t> dim) {
  return cross(self, other, dim ? *dim : firstTriple(self));
}

static Expr decomposeVecdot(Expr x, Expr y, std::int64_t dim) {
  return sum(conjugate(widen(x)) * widen(y), Dims{dim});
}

static Expr decomposeKron(Expr self, Expr other) {
  std::size_t rank = inferred().shape.size();
  Shape blocks, inside;
  for (auto [outer, inner] :
       llvm::zip(withLeadingOnes(self.shape(), rank), withLeadingOnes(other.shape(), rank))) {
    blocks.insert(blocks.end(), {outer, 1});
    inside.insert(inside.end(), {1, inner});
  }
  return asResult(reshapeTo(self, blocks) * reshapeTo(other, inside));
}

/// Finds the order of fewest multiplications by dynamic programming over the runs of factors.
static Expr decomposeMultiDot(const std::vector<Expr> &tensors) {
  std::vector<Expr> factors = tensors;
  if (factors.front().rank() == 1)
    factors.front() = unsqueeze(factors.front(), 0);
  if (factors.back().rank() == 1)
    factors.back() = unsqueeze(factors.back(), 1);
  auto typical = [](const SymInt &size) {
    return static_cast<double>(size.constant().value_or(64));
  };

  struct Run {
    double cost = 0;
    /// The last factor of its left operand.
    std::size_t split = 0;
  };
  std::size_t count = factors.size();
  std::vector runs(count, std::vector<Run>(count));
  for (std::size_t first = count; first-- > 0;)
    for (std::size_t last = first + 1; last < count; ++last)
      for (std::size_t split = first; split < last; ++split) {
        double cost = runs[first][split].cost + runs[split + 1][last].cost +
                      (typical(factors[first].size(0)) * typical(factors[split].size(1)) *
                       typical(factors[last].size(1)));
        if (split == first || cost < runs[first][last].cost)
          runs[first][last] = {cost, split};
      }
  auto multiply = [&](auto &recur, std::size_t first, std::size_t last) -> Expr {
    std::size_t split = runs[first][last].split;
    return first == last ? factors[first]
                         : mm(recur(recur, first, split), recur(recur, split + 1, last));
  };
  return asResult(multiply(multiply, 0, count - 1));
}

static Expr decomposeVander(Expr x, const std::optional<SymInt> &) {
  return cumprod(where(eq(iota(inferred().shape.back()), 0), 1, unsqueeze(atleast1d(x), -1)), -1);
}

} // namespace atenc::aten
