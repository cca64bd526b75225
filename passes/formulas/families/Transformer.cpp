#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Transformer.formulas.inc"

#include <cmath>

namespace atenc::aten {

/// True where `mask` hides a score. `type` is 1 for a key padding mask, with a row per sequence.
static Expr hiddenScores(Expr mask, std::optional<std::int64_t> type) {
  if (mask.rank() == 2 && type == 1)
    mask = view(mask, {mask.size(0), 1, 1, mask.size(1)});
  return castTo(mask, DType::Bool);
}

static std::array<Expr, 2> decomposeMultiHeadAttention(Expr query, Expr key, Expr value,
                                                       std::int64_t embedDim, std::int64_t numHead,
                                                       Expr qkvWeight, Expr qkvBias,
                                                       Expr projWeight, Expr projBias, Expr mask,
                                                       bool needWeights, bool averageAttnWeights,
                                                       std::optional<std::int64_t> maskType) {
  std::int64_t width = embedDim / numHead;
  auto headsOf = [&](Expr input, std::int64_t part) {
    Expr projected = linear(input, narrow(qkvWeight, 0, part * embedDim, embedDim),
                            narrow(qkvBias, 0, part * embedDim, embedDim));
    return transpose(unflatten(projected, 2, {numHead, width}), 1, 2);
  };
  Expr scores = matmul(headsOf(query, 0) / std::sqrt(width), transpose(headsOf(key, 1), 2, 3));
  if (mask)
    scores = maskedFill(scores, hiddenScores(mask, maskType), -infinity);
  Expr weights = softmax(scores, 3);
  Expr attended = flatten(transpose(matmul(weights, headsOf(value, 2)), 1, 2), 2);
  Expr output = linear(attended, projWeight, projBias);
  if (!needWeights)
    return {output, 0};
  return {output, averageAttnWeights ? asResult(meanOver(widen(weights), {1}), 1) : weights};
}

static Expr decomposeEncoderLayer(Expr src, std::int64_t embedDim, std::int64_t numHeads,
                                  Expr qkvWeight, Expr qkvBias, Expr projWeight, Expr projBias,
                                  bool useGelu, bool normFirst, double eps, Expr normWeight1,
                                  Expr normBias1, Expr normWeight2, Expr normBias2, Expr ffnWeight1,
                                  Expr ffnBias1, Expr ffnWeight2, Expr ffnBias2, Expr mask,
                                  std::optional<std::int64_t> maskType) {
  auto residual = [&](Expr x, Expr weight, Expr bias, llvm::function_ref<Expr(Expr)> block) {
    auto normalize = [&](Expr y) { return layerNorm(y, {embedDim}, weight, bias, eps); };
    return normFirst ? x + block(normalize(x)) : normalize(x + block(x));
  };
  Expr attended = residual(src, normWeight1, normBias1, [&](Expr x) {
    return multiHeadAttention(x, x, x, embedDim, numHeads, qkvWeight, qkvBias, projWeight, projBias,
                              mask, /*need_weights=*/false, /*average_attn_weights=*/false,
                              maskType)[0];
  });
  return residual(attended, normWeight2, normBias2, [&](Expr x) {
    Expr wide = linear(x, ffnWeight1, ffnBias1);
    return linear(useGelu ? gelu(wide) : relu(wide), ffnWeight2, ffnBias2);
  });
}

static Expr decomposeGroupedMm(Expr self, Expr mat2, Expr offs, std::optional<DType>) {
  return offs ? groupedMmFallback(self, mat2, offs) : bmm(self, mat2);
}

/// Each row reads the matrix of its own group, so the work does not grow with the groups.
static Expr decomposeGroupedMmFallback(Expr input, Expr weight, Expr offs) {
  Expr ends = primCheck(offs, diff(offs, 1, 0, zeros({1}, offs.dtype(), offs.device().str())) >= 0,
                        "expects offsets that rise from 0");
  Expr hasEnded = ends <= iota(input.size(0), 0, 3);
  Expr group = sumOver(castTo(hasEnded, DType::I64), {2});
  Expr matrices =
      primGather(weight, {group, iota(weight.size(1), 2, 3), iota(weight.size(2), 1, 3)});
  Expr products = sumOver(widen(unsqueeze(input, 1)) * widen(matrices), {2});
  return asResult(where(group < weight.size(0), products, 0));
}

} // namespace atenc::aten
