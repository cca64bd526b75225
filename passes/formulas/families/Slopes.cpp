#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include "dialects/aten/ops/Slopes.formulas.inc"

#include <numbers>

namespace atenc::aten {

static Expr decomposeSigmoidBackward(Expr grad, Expr output) {
  return grad * conjugate(output * (1 - output));
}
static Expr decomposeTanhBackward(Expr grad, Expr output) {
  return grad * conjugate(1 - output * output);
}

static Expr decomposeThresholdBackward(Expr grad, Expr self, const Scalar &threshold) {
  return where(self <= threshold, 0, grad);
}

static Expr decomposeSiluBackward(Expr grad, Expr self) {
  Expr gate = sigmoid(self);
  return grad * conjugate(gate * (1 + self * (1 - gate)));
}

static Expr decomposeMishBackward(Expr grad, Expr self) {
  Expr gate = tanh(log1p(exp(self)));
  return grad * (gate + self * sigmoid(self) * (1 - gate * gate));
}

// Where eager's vector and scalar loops disagree about a NaN, these follow the vector loop, which
// takes all but the last few elements of a tensor.
static Expr decomposeHardsigmoidBackward(Expr grad, Expr self) {
  return where(abs(self) < 3, grad * (1.0 / 6), 0);
}

static Expr decomposeHardswishBackward(Expr grad, Expr self) {
  return where(self <= -3, 0, where(self >= 3, grad, grad * (self / 3 + 0.5)));
}

static Expr decomposeHardtanhBackward(Expr grad, Expr self, const Scalar &minVal,
                                      const Scalar &maxVal) {
  return where((self > minVal) & (self < maxVal), grad, 0);
}

static Expr decomposeShrinkBackward(Expr grad, Expr self, const Scalar &lambd) {
  return where(abs(self) > castTo(lambd, inferred().dtype), grad, 0);
}

static Expr decomposeGeluBackward(Expr grad, Expr self, const std::string &approximate) {
  constexpr double rootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi,
                   cubic = 0.044715;
  Expr square = self * self;
  if (approximate == "none")
    return grad * (0.5 * (1 + erf(self * (std::numbers::sqrt2 / 2))) +
                   self * (rootOfTwoOverPi / 2) * exp(-0.5 * square));
  Expr gate = tanh(rootOfTwoOverPi * (self + cubic * square * self));
  return grad * 0.5 *
         (1 + gate + self * (1 - gate * gate) * rootOfTwoOverPi * (1 + 3 * cubic * square));
}

static Expr decomposeLeakyReluBackward(Expr grad, Expr self, const Scalar &negativeSlope,
                                       bool selfIsResult) {
  require(!selfIsResult || negativeSlope.asDouble() >= 0,
          "cannot differentiate a negative slope that was applied in place");
  return where(self > 0, grad, grad * negativeSlope);
}

static Expr decomposeRreluBackward(Expr grad, Expr self, Expr noise, double lower, double upper,
                                   bool training, bool selfIsResult) {
  return training ? grad * noise : leakyReluBackward(grad, self, (lower + upper) / 2, selfIsResult);
}

static Expr decomposeEluBackward(Expr grad, const Scalar &alpha, const Scalar &scale,
                                 const Scalar &inputScale, bool isResult, Expr point) {
  Expr depth = castTo(alpha, point.dtype()) * scale;
  return where(point > 0, grad * scale,
               grad * inputScale * (isResult ? point + depth : depth * exp(point * inputScale)));
}

static Expr decomposeSoftplusBackward(Expr grad, Expr self, const Scalar &beta,
                                      const Scalar &threshold) {
  Expr odds = exp(self * beta);
  return where(self * beta > threshold, grad, grad * odds / (odds + 1));
}

static Expr decomposeLogitBackward(Expr grad, Expr self, std::optional<double> eps) {
  bool clamps = eps && *eps >= 0;
  Expr low = castTo(clamps ? *eps : 0, self.dtype());
  return where((self >= low) & (self <= 1 - low), grad / (self * (1 - self)),
               clamps ? 0 : notANumber);
}

static Expr decomposeDropoutBackward(Expr grad, Expr mask, double scale) {
  return widen(castTo(grad, inferred().dtype)) * mask * scale;
}

static Expr decomposeLogSigmoidBackward(Expr grad, Expr self, Expr) {
  Expr decay = exp(-abs(widen(self)));
  return widen(grad) * where(self < 0, 1, decay) / (1 + decay);
}

static Expr decomposeGluBackward(Expr grad, Expr self, std::int64_t dim) {
  SymInt half = grad.size(dim);
  Expr gate = sigmoid(widen(slice(self, dim, half))), passed = widen(grad) * gate;
  return cat({passed, passed * (1 - gate) * widen(slice(self, dim, 0, half))}, dim);
}

static std::array<Expr, 2> decomposePreluBackward(Expr grad, Expr self, Expr weight) {
  return {where(self > 0, grad, weight * grad), where(self > 0, 0, self * grad)};
}

static Expr decomposeSoftmaxBackward(Expr grad, Expr output, std::int64_t dim, DType) {
  return widen(output) *
         (widen(grad) - sumOver(widen(grad) * widen(output), {wrapDim(dim, output.rank())}));
}

static Expr decomposeLogSoftmaxBackward(Expr grad, Expr output, std::int64_t dim, DType) {
  return widen(grad) - exp(widen(output)) * sumOver(widen(grad), {wrapDim(dim, output.rank())});
}

} // namespace atenc::aten
