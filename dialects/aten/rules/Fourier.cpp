#include "dialects/aten/rules/Fourier.h"

namespace atenc::aten {

static void expectFullWidth(DType dtype) {
  require(realDType(dtype) == DType::F32 || realDType(dtype) == DType::F64,
          "expects numbers with parts of f32 or f64, but has ", dtype);
}

std::int64_t lastTransformed(const Expr &self, const Dims &dims) {
  expectRank(self, 1, Range::infinity);
  require(!dims.empty(), "expects at least one dimension to transform");
  return wrapDims(dims, self.rank()).back();
}

Shape transformedShape(const Expr &self, std::int64_t dim, const SymInt &length,
                       const std::string &kind, std::int64_t normalization) {
  expectDType(self, DTypes::Float);
  expectFullWidth(self.dtype());
  require(kind == "c2c" || kind == "r2c" || kind == "c2r", "expects 'kind' to be c2c, r2c or c2r");
  require(normalization >= 0 && normalization <= 2, "expects 'normalization' to be 0, 1 or 2");
  require(gt(length, 0), "expects at least one point to transform, but has ", length);
  Shape shape = self.shape();
  if (kind != "r2c") {
    require(!shape.empty() && shape.back() == 2, "expects pairs of reals, but has shape ", shape);
    shape.pop_back();
  }
  require(dim >= 0 && dim < std::ssize(shape), "cannot transform dimension ", dim, " of shape ",
          shape);
  SymInt given = kind == "c2r" ? halfSpectrum(length) : length;
  require(eq(shape[dim], given), "expects ", given, " points to transform, but has ", shape[dim]);
  shape[dim] = kind == "r2c" ? halfSpectrum(length) : length;
  if (kind != "c2r")
    shape.emplace_back(2);
  return shape;
}

Signals::Signals(Transform transform, const Expr &self, const std::optional<Shape> &sizes,
                 const std::optional<Dims> &given, const std::optional<std::string> &norm)
    : dims(given ? wrapDims(*given, self.rank()) : allDims(self.rank())), shape(self.shape()) {
  expectRank(self, dims.empty() ? 0 : 1, Range::infinity);
  if (sizes && !given && sizes->size() <= dims.size())
    dims.erase(dims.begin(), dims.end() - std::ssize(*sizes));
  require(!sizes || sizes->size() == dims.size(), "expects a size for each of ", dims.size(),
          " dimensions, but has ", sizes.value_or(Shape()));
  if (transform != Fft && transform != Ifft)
    lastTransformed(self, dims);
  if (transform == Irfft || transform == Hfft)
    shape[dims.back()] = 2 * (shape[dims.back()] - 1);
  for (auto [position, dim] : llvm::enumerate(dims)) {
    if (sizes && (*sizes)[position] != -1)
      shape[dim] = (*sizes)[position];
    require(gt(shape[dim], 0), "expects at least one point to transform, but has ", shape[dim]);
  }

  std::string scaled = norm.value_or("backward");
  require(scaled == "forward" || scaled == "backward" || scaled == "ortho",
          "expects 'norm' to be 'forward', 'backward' or 'ortho', but it is '", scaled, "'");
  bool isInverse = transform % 2 == 1;
  normalization = scaled == "ortho" ? 1 : (scaled == "backward") == isInverse ? 2 : 0;
}

SymInt lengthOrAll(const std::optional<SymInt> &length) {
  require(gt(length.value_or(1), 0), "expects at least one point to transform, but has ",
          length.value_or(1));
  return length.value_or(-1);
}

void inferTransform(Meta &result, Transform transform, const Expr &self,
                    const std::optional<Shape> &sizes, const std::optional<Dims> &dims,
                    const std::optional<std::string> &norm) {
  Signals signals(transform, self, sizes, dims, norm);
  if (isInexact(self.dtype()))
    expectFullWidth(self.dtype());
  result.shape = signals.shape;
  result.dtype = complexDType(self.dtype());
  if (transform == Irfft || transform == Hfft) {
    result.dtype = realDType(result.dtype);
  } else if (transform == Rfft || transform == Ihfft) {
    require(!isComplex(self.dtype()), "expects real numbers, but has ", self.dtype());
    result.shape[signals.dims.back()] = halfSpectrum(result.shape[signals.dims.back()]);
  }
}

Framing::Framing(const SymInt &length, const std::optional<SymInt> &hop,
                 const std::optional<SymInt> &windowLength, const Expr &window)
    : length(length), hop(hop.value_or(floorDiv(length, 4))),
      windowLength(windowLength.value_or(length)), window(window) {
  require(gt(this->hop, 0), "expects a positive 'hop_length', but has ", this->hop);
  require(both(gt(this->windowLength, 0), le(this->windowLength, length)),
          "expects 'win_length' to be from 1 to ", length, ", but it is ", this->windowLength);
  if (window)
    require(sameShape(window.shape(), {this->windowLength}), "expects ", window, " to have shape [",
            this->windowLength, "], but it has ", window.shape());
}

void inferFrames(Meta &result, const Expr &self, const Framing &framing, const SymInt &padding,
                 std::optional<bool> onesided, std::optional<bool> returnComplex,
                 std::optional<bool> alignToWindow) {
  expectDType(self, DTypes::Inexact);
  expectRank(self, 1, 2);
  DType dtype = resultDType({self, framing.window});
  expectFullWidth(dtype);
  require(returnComplex || isComplex(dtype), "expects 'return_complex' for a real signal");
  require(!isComplex(dtype) || onesided != true,
          "cannot give one side of a complex signal's spectrum");
  require(!alignToWindow || padding == 0, "takes 'align_to_window' only without 'center'");
  SymInt samples = self.size(-1) + 2 * padding;
  require(le(framing.length, samples), "expects 'n_fft' to be at most ", samples, ", but it is ",
          framing.length);
  if (alignToWindow == true)
    samples += 2 * floorDiv(framing.length - framing.windowLength, 2);

  result.shape.back() =
      onesided.value_or(!isComplex(dtype)) ? halfSpectrum(framing.length) : framing.length;
  result.shape.push_back(1 + floorDiv(samples - framing.length, framing.hop));
  result.dtype = complexDType(dtype);
  if (returnComplex == false)
    result = storedMeta(result);
}

void inferSignal(Meta &result, const Expr &self, const Framing &framing, bool center,
                 std::optional<bool> onesided, const std::optional<SymInt> &length,
                 bool returnComplex) {
  expectDType(self, DTypes::Complex);
  expectRank(self, 2, 3);
  require(gt(self.numel(), 0), "expects elements, but has shape ", self.shape());
  require(le(framing.hop, framing.windowLength), "expects 'hop_length' not to exceed 'win_length'");
  bool isOneSided = onesided.value_or(self.size(-2) != framing.length);
  SymInt frequencies = isOneSided ? halfSpectrum(framing.length) : framing.length;
  require(eq(self.size(-2), frequencies), "expects ", frequencies, " frequencies, but has ",
          self.size(-2));
  require(!returnComplex || !isOneSided,
          "cannot give a complex signal from one side of a spectrum");
  require(returnComplex || !framing.window || !isComplex(framing.window.dtype()),
          "expects 'return_complex' for a complex window");

  SymInt samples = framing.length + framing.hop * (self.size(-1) - 1);
  result.shape.pop_back();
  result.shape.back() =
      length.value_or(center ? samples - 2 * floorDiv(framing.length, 2) : samples);
  result.dtype = resultDType({self, framing.window});
  if (!returnComplex)
    result.dtype = realDType(result.dtype);
}

} // namespace atenc::aten
