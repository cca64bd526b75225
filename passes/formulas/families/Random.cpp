// Each element is a pure function of the op's key and the element's position. So it fuses like any
// other, and is the same on every target and for any number of threads.

#include "passes/formulas/Formula.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"

#include <numbers>

#include "dialects/aten/ops/Random.formulas.inc"

namespace atenc::aten {

using MaybeDType = std::optional<DType>;
using MaybeDevice = const std::optional<std::string> &;

static Expr randomBits(const Shape &shape) {
  return threefry(reshapeTo(iota(numel(shape)), shape), primRandomKey(Scope::current().device()));
}

static DType wideFloatFor(DType dtype) { return dtype == DType::F64 ? dtype : DType::F32; }

/// The bits of a float's significand, the implicit one included.
static int digitsOf(DType dtype) {
  return dtype == DType::F64 ? 53 : dtype == DType::F32 ? 24 : dtype == DType::F16 ? 11 : 8;
}

/// The low bits as a number from 0 up to 1, of as many digits as `dtype` has, in f32 or f64.
static Expr fractionOf(Expr bits, DType dtype) {
  int digits = digitsOf(dtype);
  Expr kept = (digits > 31 ? bits : castTo(bits, DType::I32)) & ((std::int64_t{1} << digits) - 1);
  return castTo(kept, wideFloatFor(dtype)) * std::ldexp(1, -digits);
}

/// Like `fractionOf`, but never 0, so that its logarithm is finite.
static Expr openFractionOf(Expr bits, DType dtype) { return fractionOf(bits | 1, dtype); }

static Expr uniformNumbers(const Shape &shape, DType dtype) {
  return fractionOf(randomBits(shape), dtype);
}

static Expr exponentialNumbers(const Shape &shape, DType dtype) {
  return -log(openFractionOf(randomBits(shape), wideFloatFor(dtype)));
}

/// By the transform of Box and Muller.
static Expr normalNumbers(const Shape &shape, DType dtype) {
  DType wide = wideFloatFor(dtype);
  Expr bits = randomBits(shape);
  Expr others = wide == DType::F64 ? randomBits(shape) : bitwiseRightShift(bits, 32);
  return sqrt(-2 * log(openFractionOf(bits, wide))) *
         cos(2 * std::numbers::pi * fractionOf(others, wide));
}

/// The two parts of a complex number are drawn apart.
static Expr drawResult(Expr (*draw)(const Shape &, DType)) {
  Meta stored = storedMeta(inferred());
  Expr numbers = draw(stored.shape, stored.dtype);
  return isComplex(inferred().dtype) ? viewAsComplex(numbers) : numbers;
}

static Expr uniformResult() { return drawResult(uniformNumbers); }
static Expr normalResult() {
  Expr numbers = drawResult(normalNumbers);
  return isComplex(numbers.dtype()) ? numbers * (std::numbers::sqrt2 / 2) : numbers;
}

static Expr decomposeRand(const Shape &, MaybeDType, MaybeDevice) { return uniformResult(); }
static Expr decomposeRandLike(Expr, MaybeDType, MaybeDevice) { return uniformResult(); }
static Expr decomposeRandn(const Shape &, MaybeDType, MaybeDevice) { return normalResult(); }
static Expr decomposeRandnLike(Expr, MaybeDType, MaybeDevice) { return normalResult(); }

static Expr decomposeRandint(const SymInt &low, const SymInt &high, const Shape &size, MaybeDType,
                             MaybeDevice) {
  return fmod(randomBits(size) & Range::infinity, high - low) + low;
}

static Expr decomposeRandintLike(Expr self, const SymInt &low, const SymInt &high, MaybeDType dtype,
                                 MaybeDevice device) {
  return decomposeRandint(low, high, self.shape(), dtype, device);
}

static Expr decomposeRandperm(const SymInt &n, MaybeDType, MaybeDevice) {
  return argsort(randomBits({n}));
}

static Expr decomposeUniform(Expr self, double from, double to) {
  Expr value = castTo(uniformResult() * (to - from) + from, self.dtype());
  // Rounding may reach `to`.
  return where(value < to, value, from);
}

static Expr decomposeNormalFunctional(Expr, double mean, double deviation) {
  return normalResult() * deviation + mean;
}

static Expr decomposeLogNormal(Expr self, double mean, double deviation) {
  return exp(decomposeNormalFunctional(self, mean, deviation));
}

static Expr decomposeExponential(Expr self, double lambd) {
  return exponentialNumbers(self.shape(), self.dtype()) / lambd;
}

static Expr decomposeCauchy(Expr self, double median, double sigma) {
  Expr fraction = openFractionOf(randomBits(self.shape()), wideFloatFor(self.dtype()));
  return tan(std::numbers::pi * (fraction - 0.5)) * sigma + median;
}

static Expr decomposeGeometric(Expr self, double p) {
  return ceil(exponentialNumbers(self.shape(), self.dtype()) / -std::log1p(-p));
}

/// `value`, after a check that `holds` is true of it: now for a literal, and otherwise in the run.
template <typename Test>
static Expr checked(Expr value, Test holds, const char *message) {
  std::optional<Scalar> literal = value.literal();
  if (std::optional<double> number = literal ? literal->asDouble() : std::nullopt) {
    require(static_cast<bool>(holds(*number)), message, ", but has ", *number);
    return value;
  }
  value = castTo(value, value.dtype());
  return primCheck(value, holds(value), message);
}

static Expr decomposeBernoulliLike(Expr self, Expr p) {
  p = checked(
      p ? p : 0.5, [](auto x) { return (x >= 0) & (x <= 1); }, "expects probabilities from 0 to 1");
  return uniformNumbers(self.shape(), wideFloatFor(self.dtype())) < p;
}

static Expr decomposeBernoulli(Expr self) { return decomposeBernoulliLike(self, self); }

static Expr decomposeNormal(Expr mean, Expr deviation, const std::optional<Shape> &, MaybeDType,
                            MaybeDevice) {
  deviation = checked(
      deviation ? deviation : 1.0, [](auto x) { return x >= 0; }, "expects no negative 'std'");
  return normalResult() * deviation + mean;
}

static Expr decomposeMultinomial(Expr self, const SymInt &numSamples, bool replacement) {
  Expr weights = widen(self);
  Dims categories{self.rank() - 1};
  Expr total = sumOver(where((weights >= 0) & isFinite(weights), weights, notANumber), categories);
  primCheck(total, total > 0, "expects finite weights, none negative, with a positive sum");
  if (replacement) {
    Expr ends = cumsum(weights, -1);
    Expr points = 1 - uniformNumbers(inferred().shape, ends.dtype());
    return searchsorted(ends, points * slice(ends, -1, -1));
  }
  // The categories race, each with an exponential time whose rate is its weight. Logarithms keep
  // a tiny weight ahead of a zero.
  Expr lead = log(weights) - log(exponentialNumbers(self.shape(), weights.dtype()));
  return numSamples == 1 ? argmax(lead, -1, /*keepdim=*/true) : topk(lead, numSamples)[1];
}

static Expr keptByDropout(const Shape &shape, double p) {
  return uniformNumbers(shape, DType::F32) >= p;
}

static Expr dropped(Expr input, Expr kept, double p) {
  expectDType(input, DTypes::Float);
  return widen(input) * kept * (p < 1 ? 1 / (1 - p) : 0);
}

/// What is dropped goes to the value at which `selu` saturates. An affine map then restores the
/// mean and the variance.
static Expr droppedForSelu(Expr input, Expr kept, double p) {
  constexpr double saturation = -1.7580993408473766;
  if (p == 1)
    return dropped(input, kept, p);
  expectDType(input, DTypes::Float);
  double scale = 1 / std::sqrt((saturation * saturation * p + 1) * (1 - p));
  return (widen(input) * kept + castTo(~kept, DType::F32) * saturation - saturation * p) * scale;
}

/// One decision for each channel of each sample.
static Expr keptChannels(Expr input, double p) {
  expectRank(input, 2, Range::infinity);
  Shape shape{input.size(0), input.size(1)};
  shape.resize(input.rank(), 1);
  return keptByDropout(shape, p);
}

static Expr decomposeDropout(Expr input, double p, bool train) {
  return train && p > 0 ? dropped(input, keptByDropout(input.shape(), p), p) : input;
}

static Expr decomposeFeatureDropout(Expr input, double p, bool train) {
  return train && p > 0 ? dropped(input, keptChannels(input, p), p) : input;
}

static Expr decomposeAlphaDropout(Expr input, double p, bool train) {
  return train && p > 0 ? droppedForSelu(input, keptByDropout(input.shape(), p), p) : input;
}

static Expr decomposeFeatureAlphaDropout(Expr input, double p, bool train) {
  return train && p > 0 ? droppedForSelu(input, keptChannels(input, p), p) : input;
}

static std::array<Expr, 2> decomposeNativeDropout(Expr input, double p, std::optional<bool> train) {
  if (!train.value_or(true) || p == 0)
    return {input, true};
  Expr kept = keptByDropout(input.shape(), p);
  return {dropped(input, kept, p), kept};
}

static std::array<Expr, 2> decomposeRreluWithNoise(Expr self, Expr noise, double lower,
                                                   double upper, bool training) {
  if (!training)
    return {leakyRelu(self, (lower + upper) / 2), noise};
  Expr slopes = where(self <= 0, uniform(self, lower, upper), 1);
  return {self * slopes, slopes};
}

static Expr decomposeRrelu(Expr self, double lower, double upper, bool training) {
  return decomposeRreluWithNoise(self, self, lower, upper, training)[0];
}

} // namespace atenc::aten
