#include "passes/decompose/Formula.h"
#include "passes/decompose/Limits.h"
#include "passes/decompose/Reduce.h"

#include "dialects/aten/ops/Attention.formulas.inc"

#include <cmath>

namespace atenc::aten {

/// Repeats each head of `operand` for the heads of `query` that share it.
static Expr shareHeads(Expr operand, Expr query) {
  SymInt heads = query.size(-3);
  if (operand.size(-3) == heads || operand.size(-3) == 1)
    return operand;
  Shape grouped = operand.shape();
  grouped.insert(grouped.end() - 2, 1);
  Expr repeated = broadcastTo(view(operand, grouped),
                              withSize(grouped, -3, floorDiv(heads, max(operand.size(-3), 1))));
  return view(repeated, withSize(operand.shape(), -3, heads));
}

static Expr defaultScale(Expr query) {
  SymInt features = max(query.size(-1), 1);
  if (std::optional<std::int64_t> constant = features.constant())
    return 1 / std::sqrt(static_cast<double>(*constant));
  return rsqrt(castTo(features, opmathDType(query.dtype())));
}

static Expr scoresOf(Expr query, Expr key, Expr mask, bool isCausal, std::optional<double> scale) {
  Dims transposed = allDims(key.rank());
  std::swap(transposed.end()[-1], transposed.end()[-2]);
  Expr scores =
      primMatmul(query, permute(key, transposed)) * (scale ? *scale : defaultScale(query));
  // Added even if it is boolean, so that a masked NaN stays one, as in eager.
  if (mask)
    scores = scores + (mask.dtype() == DType::Bool ? where(mask, 0, -infinity) : widen(mask));
  if (isCausal)
    scores = where(iota(key.size(-2), 1, 2) <= iota(query.size(-2), 0, 2), scores, -infinity);
  return scores;
}

static Expr decomposeAttention(Expr query, Expr key, Expr value, Expr attnMask, double dropoutP,
                               bool isCausal, std::optional<double> scale, bool enableGqa) {
  if (dropoutP > 0)
    unsupported("attention with dropout, which draws random numbers");
  if (enableGqa) {
    key = shareHeads(key, query);
    value = shareHeads(value, query);
  }
  Expr scores = scoresOf(query, key, attnMask, isCausal, scale);
  Exponentials weights = exponentialsOver(scores, {scores.rank() - 1});
  // The output is normalised, as it is smaller than the weights.
  return primMatmul(castTo(weights.terms, value.dtype()), value) * weights.normalizer();
}

static std::array<Expr, 2> decomposeFlashAttentionForCpu(Expr query, Expr key, Expr value,
                                                         double dropoutP, bool isCausal,
                                                         Expr attnMask,
                                                         std::optional<double> scale) {
  // Inference leaves the logsumexp unused, and so nothing of these scores remains.
  Exponentials weights =
      exponentialsOver(scoresOf(query, shareHeads(key, query), attnMask, isCausal, scale), {3});
  return {attention(query, key, value, attnMask, dropoutP, isCausal, scale, /*enableGqa=*/true),
          asResult(where(eq(weights.total, 0), 0, weights.peak + log(weights.total)), 1)};
}

} // namespace atenc::aten
