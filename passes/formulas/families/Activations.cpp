#include "passes/formulas/Formula.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Activations.formulas.inc"

#include <numbers>

namespace atenc::aten {

/// A parameter that eager rounds to the dtype of the result.
static Expr rounded(const Scalar &parameter) { return widen(castTo(parameter, inferred().dtype)); }

static Expr decomposeSigmoid(Expr self) { return 1 / (1 + exp(-self)); }
static Expr decomposeRelu(Expr self) { return where(self < 0, 0, self); }
static Expr decomposeRelu6(Expr self) { return hardtanh(self, 0, 6); }
static Expr decomposeSilu(Expr self) { return self / (1 + exp(-self)); }
static Expr decomposeMish(Expr self) { return self * tanh(log1p(exp(self))); }
static Expr decomposeHardsigmoid(Expr self) { return relu6(self + 3) / 6; }
static Expr decomposeHardswish(Expr self) { return self * relu6(self + 3) / 6; }
static Expr decomposeLogSigmoid(Expr self) { return logSigmoidForward(self)[0]; }

static std::array<Expr, 2> decomposeLogSigmoidForward(Expr self) {
  self = widen(self);
  Expr decay = exp(-abs(self));
  return {minimum(self, 0) - log1p(decay), decay};
}

static Expr decomposeGelu(Expr self, const std::string &approximate) {
  using namespace std::numbers;
  if (approximate == "none")
    return self * 0.5 * (1 + erf(self * (sqrt2 / 2)));
  return self * 0.5 * (1 + tanh((self + self * self * self * 0.044715) * (sqrt2 * inv_sqrtpi)));
}

static Expr decomposeLeakyRelu(Expr self, const Scalar &negativeSlope) {
  return where(self > 0, self, self * negativeSlope);
}

static Expr decomposeElu(Expr self, const Scalar &alpha, const Scalar &scale,
                         const Scalar &inputScale) {
  Expr unscaled = where(self < 0, expm1(inputScale.is(1) ? self : self * inputScale) * alpha, self);
  return scale.is(1) ? unscaled : unscaled * scale;
}

static Expr decomposeSelu(Expr self) { return elu(self, 1.6732632423543772, 1.0507009873554805); }

static Expr decomposeCelu(Expr self, const Scalar &alpha) {
  return where(self < 0, expm1(self / alpha) * alpha, self);
}

static Expr decomposeSoftplus(Expr self, const Scalar &beta, const Scalar &threshold) {
  if (beta.is(1))
    return where(self > threshold, self, log1p(exp(self)));
  return where(self * beta > threshold, self, log1p(exp(self * beta)) / beta);
}

static Expr decomposeHardtanh(Expr self, const Scalar &minVal, const Scalar &maxVal) {
  return clamp(self, rounded(minVal), rounded(maxVal));
}

static Expr decomposeThreshold(Expr self, const Scalar &threshold, const Scalar &value) {
  return where(self <= castTo(threshold, self.dtype()), rounded(value), self);
}

static Expr decomposeHardshrink(Expr self, const Scalar &lambd) {
  return where(abs(self) <= rounded(lambd), 0, self);
}

static Expr decomposeSoftshrink(Expr self, const Scalar &lambd) {
  return where(abs(self) <= lambd, self * 0, self - copysign(lambd, self));
}

static Expr decomposePreluKernel(Expr self, Expr weight) {
  return where(self > 0, self, self * weight);
}

static Expr decomposePrelu(Expr self, Expr weight) {
  Shape shape(self.rank(), 1);
  return preluKernel(
      self, reshapeTo(weight, self.rank() > 1 ? withSize(shape, 1, weight.numel()) : shape));
}

static Expr decomposeGlu(Expr self, std::int64_t dim) {
  Shape halves = inferred().shape;
  dim = wrapDim(dim, self.rank());
  halves.insert(halves.begin() + dim, 2);
  auto half = [&](std::int64_t which) {
    return widen(asResult(slice(reshapeTo(self, halves), dim, which, which + 1)));
  };
  return half(0) * sigmoid(half(1));
}

/// A softmax converts its operand to the result's dtype first.
static Expr logitsOf(Expr self) { return widen(castTo(self, inferred().dtype)); }

static Expr decomposeSoftmax(Expr self, std::int64_t dim, std::optional<DType>, bool) {
  Dims dims{wrapDim(dim, self.rank())};
  Expr logits = logitsOf(self);
  Expr terms = exp(logits - maxOver(logits, dims));
  return terms * (1 / sumOver(terms, dims));
}

static Expr decomposeLogSoftmax(Expr self, std::int64_t dim, std::optional<DType>, bool) {
  Dims dims{wrapDim(dim, self.rank())};
  Expr logits = logitsOf(self);
  Expr shifted = logits - maxOver(logits, dims);
  return shifted - log(sumOver(exp(shifted), dims));
}

static Expr decomposeSafeSoftmax(Expr self, std::int64_t dim, std::optional<DType>, bool) {
  Exponentials parts = exponentialsOver(logitsOf(self), {wrapDim(dim, self.rank())});
  return parts.terms * parts.normalizer();
}

} // namespace atenc::aten
