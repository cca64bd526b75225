#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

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

static Expr isShownBy(Expr mask) {
  return mask.dtype() == DType::Bool ? mask : ne(mask, -infinity);
}

/// Puts `fill` in the [query, key] matrix `pairs` wherever the key is masked out. It uses a select,
/// because adding -infinity or multiplying by 0 would let a NaN through.
static Expr whereShown(Expr pairs, Expr mask, bool isCausal, double fill) {
  if (mask)
    pairs = where(isShownBy(mask), pairs, fill);
  if (isCausal)
    pairs = where(iota(pairs.size(-1), 1, 2) <= iota(pairs.size(-2), 0, 2), pairs, fill);
  return pairs;
}

static Expr scoresOf(Expr query, Expr key, Expr mask, bool isCausal, std::optional<double> scale) {
  Dims transposed = allDims(key.rank());
  std::swap(transposed.end()[-1], transposed.end()[-2]);
  Expr scores =
      primMatmul(query, permute(key, transposed)) * (scale ? *scale : defaultScale(query));
  if (mask && mask.dtype() != DType::Bool)
    scores = scores + widen(mask);
  return whereShown(scores, mask, isCausal, -infinity);
}

static Expr finiteOrZero(Expr operand) { return where(isFinite(operand), operand, 0); }

/// Zeroes the rows of `value` that `mask` hides from every query.
static Expr withoutHiddenRows(Expr value, Expr mask) {
  Expr isShown = atleast2d(isShownBy(mask));
  return where(transpose(maxOver(isShown, {isShown.rank() - 2}), -1, -2), value, 0);
}

/// The contribution of the infinities and NaNs in `value` to causal attention: each column's sum of
/// them, for the queries that can attend to the first one in that column.
static Expr nonFiniteShare(Expr value, const SymInt &queries) {
  Dims keys{value.rank() - 2};
  // `value` and `finite` are stored anyway, so comparing them needs no extra buffer of flags.
  Expr finite = finiteOrZero(value);
  Expr first = minOver(where(eq(value, finite), queries, iota(value.size(-2), 0, 2)), keys);
  return where(first <= iota(queries, 0, 2), sumOver(value - finite, keys), 0);
}

static Expr decomposeAttention(Expr query, Expr key, Expr value, Expr attnMask, double dropoutP,
                               bool isCausal, std::optional<double> scale, bool enableGqa) {
  auto perHead = [&](Expr operand) { return enableGqa ? shareHeads(operand, query) : operand; };
  Expr scores = scoresOf(query, perHead(key), attnMask, isCausal, scale);
  Exponentials weights = exponentialsOver(scores, {scores.rank() - 1});
  // A masked value has weight 0, but a matmul would still turn its NaN or infinity into NaN.
  if (attnMask) {
    bool isPerHead = attnMask.rank() > 2 && attnMask.size(-3) != 1;
    value = withoutHiddenRows(isPerHead ? perHead(value) : value, attnMask);
  }
  // Normalize after the matmul, because the output is smaller than the attention weights.
  Expr terms = dropoutP > 0 ? dropout(weights.terms, dropoutP, /*train=*/true) : weights.terms;
  Expr result =
      primMatmul(castTo(terms, value.dtype()), perHead(isCausal ? finiteOrZero(value) : value)) *
      weights.normalizer();
  return isCausal ? result + perHead(nonFiniteShare(value, query.size(-2))) : result;
}

static std::array<Expr, 2> decomposeFlashAttentionForCpu(Expr query, Expr key, Expr value,
                                                         double dropoutP, bool isCausal,
                                                         Expr attnMask,
                                                         std::optional<double> scale) {
  if (dropoutP > 0)
    unsupported("dropout, whose mask the backward op could not draw again");
  // In inference the logsumexp is unused, so these scores are removed as dead code.
  Exponentials weights =
      exponentialsOver(scoresOf(query, shareHeads(key, query), attnMask, isCausal, scale), {3});
  return {attention(query, key, value, attnMask, dropoutP, isCausal, scale, /*enableGqa=*/true),
          asResult(where(eq(weights.total, 0), 0, weights.peak + log(weights.total)), 1)};
}

/// Recomputes the attention weights, so that the forward op need not save them.
static std::array<Expr, 3> decomposeFlashAttentionBackward(Expr gradOut, Expr query, Expr key,
                                                           Expr value, Expr out, Expr logsumexp,
                                                           double dropoutP, bool isCausal,
                                                           Expr attnMask,
                                                           std::optional<double> scale) {
  if (dropoutP > 0)
    unsupported("dropout, whose mask only the forward op knew");
  Expr keys = shareHeads(key, query);
  Expr weights = exp(scoresOf(query, keys, attnMask, isCausal, scale) - unsqueeze(logsumexp, -1));
  Expr ofWeights = primMatmul(gradOut, transpose(shareHeads(value, query), -1, -2));
  Expr ofScores = weights * (ofWeights - sumOver(widen(gradOut) * widen(out), {3})) *
                  (scale ? *scale : defaultScale(query));
  ofScores = castTo(whereShown(ofScores, attnMask, isCausal, 0), query.dtype());
  // A NaN in a key has already reached the weights of the queries that see it.
  if (attnMask || isCausal)
    keys = shareHeads(finiteOrZero(key), query);
  // The matmul sums over the heads that share a key head, by treating them as more query rows.
  auto overQueries = [&](Expr lhs, Expr rhs, Expr shared) {
    SymInt rows = floorDiv(query.size(1), max(shared.size(1), 1)) * query.size(2);
    auto grouped = [&](Expr x) {
      return reshapeTo(x, {x.size(0), shared.size(1), rows, x.size(3)});
    };
    return primMatmul(transpose(grouped(lhs), -1, -2), grouped(rhs));
  };
  return {primMatmul(ofScores, keys), overQueries(ofScores, query, key),
          overQueries(castTo(weights, value.dtype()), gradOut, value)};
}

} // namespace atenc::aten
