#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Matmul.formulas.inc"

namespace atenc::aten {

/// The matmul `lhs @ rhs` in the result's shape, but not yet rounded to its dtype.
static Expr product(Expr lhs, Expr rhs) {
  return asResult(primMatmul(lhs.rank() > 1 ? lhs : view(lhs, {1, lhs.size(0)}),
                             rhs.rank() > 1 ? rhs : view(rhs, {rhs.size(0), 1})));
}

/// alpha * product + beta * self. If `beta` is 0, `self` is ignored, even its NaNs.
static Expr accumulate(Expr self, Expr product, const Scalar &beta, const Scalar &alpha) {
  auto scaled = [](Expr value, const Scalar &factor) {
    return factor.is(1) ? value : value * castTo(factor, value.dtype());
  };
  return beta.is(0) ? scaled(product, alpha) : scaled(product, alpha) + scaled(widen(self), beta);
}

static Expr decomposeMatmul(Expr self, Expr other) { return product(self, other); }
static Expr decomposeMm(Expr self, Expr mat2) { return product(self, mat2); }
static Expr decomposeBmm(Expr self, Expr mat2) { return product(self, mat2); }
static Expr decomposeMv(Expr self, Expr vec) { return product(self, vec); }
static Expr decomposeVdot(Expr self, Expr other) { return dot(conjugate(self), other); }

static Expr decomposeDot(Expr self, Expr tensor) {
  return asResult(sumOver(widen(self) * widen(tensor), {0}));
}

static Expr decomposeAddmm(Expr self, Expr mat1, Expr mat2, const Scalar &beta,
                           const Scalar &alpha) {
  return accumulate(self, product(mat1, mat2), beta, alpha);
}

static Expr decomposeAddmmActivation(Expr self, Expr mat1, Expr mat2, const Scalar &beta,
                                     const Scalar &alpha, bool useGelu) {
  Expr sums = addmm(self, mat1, mat2, beta, alpha);
  return useGelu ? gelu(sums) : relu(sums);
}

static Expr decomposeAddmv(Expr self, Expr mat, Expr vec, const Scalar &beta, const Scalar &alpha) {
  return accumulate(self, product(mat, vec), beta, alpha);
}

static Expr decomposeBaddbmm(Expr self, Expr batch1, Expr batch2, const Scalar &beta,
                             const Scalar &alpha) {
  return accumulate(self, product(batch1, batch2), beta, alpha);
}

static Expr decomposeAddbmm(Expr self, Expr batch1, Expr batch2, const Scalar &beta,
                            const Scalar &alpha) {
  SymInt depth = batch1.size(0) * batch1.size(2);
  return addmm(self, view(permute(batch1, {1, 0, 2}), {batch1.size(1), depth}),
               view(batch2, {depth, batch2.size(2)}), beta, alpha);
}

static Expr decomposeLinear(Expr input, Expr weight, Expr bias) {
  Expr result = product(input, weight.rank() == 2 ? permute(weight, {1, 0}) : weight);
  return bias ? result + widen(bias) : result;
}

static Expr decomposeOuter(Expr self, Expr vec2) { return view(self, {self.size(0), 1}) * vec2; }

static Expr decomposeAddr(Expr self, Expr vec1, Expr vec2, const Scalar &beta,
                          const Scalar &alpha) {
  return accumulate(self, outer(vec1, vec2), beta, alpha);
}

} // namespace atenc::aten
