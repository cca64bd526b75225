#include "dialects/aten/rules/Fourier.h"
#include "passes/formulas/Formula.h"

#include "dialects/aten/ops/Fourier.formulas.inc"

#include <numbers>

namespace atenc::aten {

using std::int64_t;
using MaybeBool = std::optional<bool>;
using MaybeSize = const std::optional<SymInt> &;
using MaybeDims = const std::optional<Dims> &;
using MaybeShape = const std::optional<Shape> &;
using MaybeString = const std::optional<std::string> &;
using MaybeDType = std::optional<DType>;

static Expr decomposeFftComplexToComplex(Expr self, const Dims &dim, int64_t normalization,
                                         bool forward) {
  Expr pairs = viewAsReal(widen(self));
  Dims dims = wrapDims(dim, self.rank());
  for (int64_t along : llvm::reverse(dims))
    pairs = primFft(pairs, along, self.size(along), "c2c", !forward, normalization);
  return viewAsComplex(pairs);
}

static Expr decomposeFftRealToComplex(Expr self, const Dims &dim, int64_t normalization,
                                      bool onesided) {
  int64_t last = lastTransformed(self, dim);
  Expr half = viewAsComplex(
      primFft(widen(self), last, self.size(last), "r2c", /*inverse=*/false, normalization));
  half = fftComplexToComplex(half, {dim.begin(), dim.end() - 1}, normalization, /*forward=*/true);
  if (onesided)
    return half;
  // A real signal's X[-k] is the conjugate of its X[k].
  std::vector<Expr> indices = indicesOf(self.shape());
  Expr isMirrored = indices[last] >= half.size(last);
  for (int64_t along : wrapDims(dim, self.rank()))
    indices[along] =
        where(isMirrored & (indices[along] > 0), self.size(along) - indices[along], indices[along]);
  Expr values = primGather(half, indices);
  return makeComplex(realPart(values), where(isMirrored, -imagPart(values), imagPart(values)));
}

/// Cuts `self`, or pads it with zeros, to `shape`.
static Expr resized(Expr self, const Shape &shape) {
  Shape amounts;
  for (auto [size, wanted] : llvm::zip(llvm::reverse(self.shape()), llvm::reverse(shape)))
    amounts.insert(amounts.end(), {0, wanted - size});
  return shape == self.shape() ? self : constantPadNd(self, amounts);
}

static Expr decomposeFftComplexToReal(Expr self, const Dims &dim, int64_t normalization,
                                      const SymInt &lastDimSize) {
  int64_t last = lastTransformed(self, dim);
  self = resized(self, withSize(self.shape(), last, halfSpectrum(lastDimSize)));
  self = fftComplexToComplex(widen(self), {dim.begin(), dim.end() - 1}, normalization,
                             /*forward=*/false);
  return primFft(viewAsReal(self), last, lastDimSize, "c2r", /*inverse=*/true, normalization);
}

template <int transform>
static Expr decomposeTransformAll(Expr self, MaybeShape s, MaybeDims dim, MaybeString norm) {
  auto [dims, shape, normalization] =
      Signals(static_cast<Transform>(transform), self, s, dim, norm);
  DType complex = complexDType(self.dtype());
  if (transform == Irfft || transform == Hfft) {
    SymInt length = shape[dims.back()];
    Expr spectrum =
        resized(castTo(self, complex), withSize(shape, dims.back(), halfSpectrum(length)));
    return fftComplexToReal(transform == Hfft ? conjugate(spectrum) : spectrum, dims, normalization,
                            length);
  }
  if (isComplex(self.dtype()) || dims.empty())
    return fftComplexToComplex(resized(castTo(self, complex), shape), dims, normalization,
                               transform == Fft);
  Expr spectrum =
      fftRealToComplex(resized(castTo(self, realDType(complex)), shape), dims, normalization,
                       /*onesided=*/transform == Rfft || transform == Ihfft);
  return transform == Fft || transform == Rfft ? spectrum : conjugate(spectrum);
}

template <int transform>
static Expr decomposeTransformPlanes(Expr self, MaybeShape s, const Dims &dim, MaybeString norm) {
  return decomposeTransformAll<transform>(self, s, dim, norm);
}

template <int transform>
static Expr decomposeTransform(Expr self, MaybeSize n, int64_t dim, MaybeString norm) {
  return decomposeTransformAll<transform>(self, Shape{lengthOrAll(n)}, Dims{dim}, norm);
}

template <int isInverse>
static Expr decomposeShift(Expr self, MaybeDims dim) {
  Dims dims = dim.value_or(allDims(self.rank()));
  Shape shifts;
  for (int64_t along : dims)
    shifts.push_back(floorDiv(self.size(along) + isInverse, 2));
  return dims.empty() ? self : roll(self, shifts, dims);
}

static Expr inWideFloats(Expr value) {
  return castTo(value, opmathDType(realDType(inferred().dtype)));
}

static Expr decomposeFftFrequencies(const SymInt &n, double d, MaybeDType, MaybeString) {
  Expr index = iota(n);
  return inWideFloats(where(index < floorDiv(n + 1, 2), index, index - n)) / (inWideFloats(n) * d);
}

static Expr decomposeRfftFrequencies(const SymInt &n, double d, MaybeDType, MaybeString) {
  return inWideFloats(iota(halfSpectrum(n))) / (inWideFloats(n) * d);
}

//===----------------------------------------------------------------------===//
// Short-time transforms
//===----------------------------------------------------------------------===//

/// The window, centred in a frame.
static Expr weightsOf(const Framing &framing, DType dtype) {
  Expr window =
      framing.window ? framing.window : broadcastTo(castTo(1, dtype), {framing.windowLength});
  SymInt spare = framing.length - framing.windowLength, before = floorDiv(spare, 2);
  return spare == 0 ? window : constantPadNd(window, {before, spare - before});
}

static Expr decomposeStft(Expr self, const SymInt &nFft, MaybeSize hopLength, MaybeSize winLength,
                          Expr window, bool normalized, MaybeBool onesided, MaybeBool returnComplex,
                          MaybeBool alignToWindow) {
  Framing framing(nFft, hopLength, winLength, window);
  if (SymInt margin = floorDiv(nFft - framing.windowLength, 2); alignToWindow == true)
    self = constantPadNd(self, {margin, margin});
  Expr frames = unfold(self, -1, nFft, framing.hop) * weightsOf(framing, realDType(self.dtype()));
  Expr spectra =
      matrixTranspose(isComplex(frames.dtype())
                          ? fftComplexToComplex(frames, {-1}, normalized, /*forward=*/true)
                          : fftRealToComplex(frames, {-1}, normalized, onesided.value_or(true)));
  return returnComplex == false ? viewAsReal(spectra) : spectra;
}

static Expr decomposeCenteredStft(Expr self, const SymInt &nFft, MaybeSize hopLength,
                                  MaybeSize winLength, Expr window, bool center,
                                  const std::string &padMode, bool normalized, MaybeBool onesided,
                                  MaybeBool returnComplex, MaybeBool alignToWindow) {
  if (SymInt half = floorDiv(nFft, 2); center)
    self = squeezeDim(pad(unsqueeze(self, 0), {half, half}, padMode), 0);
  return stft(self, nFft, hopLength, winLength, window, normalized, onesided, returnComplex,
              alignToWindow);
}

static Expr decomposeIstft(Expr self, const SymInt &nFft, MaybeSize hopLength, MaybeSize winLength,
                           Expr window, bool center, bool normalized, MaybeBool, MaybeSize,
                           bool returnComplex) {
  Framing framing(nFft, hopLength, winLength, window);
  Expr spectra = matrixTranspose(self), weights = weightsOf(framing, realDType(self.dtype()));
  int64_t normalization = normalized ? 1 : 2;
  Expr frames = returnComplex ? fftComplexToComplex(spectra, {-1}, normalization, /*forward=*/false)
                              : fftComplexToReal(spectra, {-1}, normalization, nFft);

  SymInt count = self.size(-1), samples = nFft + framing.hop * (count - 1);
  SymInt start = center ? floorDiv(nFft, 2) : 0, end = start + inferred().shape.back();
  auto overlapAndAdd = [&](Expr parts) {
    Shape shape(parts.shape().begin(), parts.shape().end() - 1);
    return slice(unfoldBackward(parts, withSize(shape, -1, samples), std::ssize(shape) - 1, nFft,
                                framing.hop),
                 -1, start, end);
  };
  Expr envelope = overlapAndAdd(broadcastTo(weights * weights, {count, nFft}));
  envelope = primCheck(envelope, ~(abs(envelope) < 1e-11),
                       "expects the overlapped windows to be nonzero everywhere");
  return resized(overlapAndAdd(frames * weights) / envelope, inferred().shape);
}

/// `shape` maps the positions in a window, from 0 to 1, to its values. A window of one element
/// is 1.
static Expr windowOf(const SymInt &length, bool periodic, llvm::function_ref<Expr(Expr)> shape) {
  Expr position = inWideFloats(iota(length)) / max(periodic ? length : length - 1, 1);
  return where(castTo(eq(length, 1), DType::Bool), 1, shape(position));
}

static Expr cosineOfTurns(Expr turns) { return cos(2 * std::numbers::pi * turns); }

static Expr decomposeHammingWindow(const SymInt &length, bool periodic, double alpha, double beta,
                                   MaybeDType, MaybeString) {
  return windowOf(length, periodic, [&](Expr at) { return alpha - beta * cosineOfTurns(at); });
}

static Expr decomposeHannWindow(const SymInt &length, bool periodic, MaybeDType, MaybeString) {
  return windowOf(length, periodic, [](Expr at) { return 0.5 - 0.5 * cosineOfTurns(at); });
}

static Expr decomposeBlackmanWindow(const SymInt &length, bool periodic, MaybeDType, MaybeString) {
  return windowOf(length, periodic, [](Expr at) {
    return 0.08 * cosineOfTurns(2 * at) - 0.5 * cosineOfTurns(at) + 0.42;
  });
}

static Expr decomposeBartlettWindow(const SymInt &length, bool periodic, MaybeDType, MaybeString) {
  return windowOf(length, periodic, [](Expr at) { return 2 * minimum(at, 1 - at); });
}

static Expr decomposeKaiserWindow(const SymInt &length, bool periodic, double beta, MaybeDType,
                                  MaybeString) {
  return windowOf(length, periodic, [&](Expr at) {
    return besselI0(2 * beta * sqrt(at * (1 - at))) / besselI0(inWideFloats(beta));
  });
}

} // namespace atenc::aten
