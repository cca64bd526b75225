#pragma once

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

/// The number of frequencies that determine the spectrum of a real signal.
inline SymInt halfSpectrum(const SymInt &length) { return floorDiv(length, 2) + 1; }

/// The last of `dims`, along which a real transform halves the spectrum.
std::int64_t lastTransformed(const Expr &self, const Dims &dims);
Shape transformedShape(const Expr &self, std::int64_t dim, const SymInt &length,
                       const std::string &kind, std::int64_t normalization);

/// The functions of `torch.fft`. Each is followed by its inverse.
enum Transform : std::uint8_t { Fft, Ifft, Rfft, Irfft, Hfft, Ihfft };

/// A call of one of those, with its defaults filled in.
struct Signals {
  /// A size of -1 stands for the default.
  Signals(Transform transform, const Expr &self, const std::optional<Shape> &sizes,
          const std::optional<Dims> &given, const std::optional<std::string> &norm);

  Dims dims;
  /// The shape of the signals, as opposed to that of a half spectrum.
  Shape shape;
  /// As for `prim_fft`.
  std::int64_t normalization = 0;
};

/// The entry of `Signals`' sizes for the `n` of a transform over one dimension.
SymInt lengthOrAll(const std::optional<SymInt> &length);
void inferTransform(Meta &result, Transform transform, const Expr &self,
                    const std::optional<Shape> &sizes, const std::optional<Dims> &dims,
                    const std::optional<std::string> &norm);

/// How a short-time transform cuts a signal into frames.
struct Framing {
  Framing(const SymInt &length, const std::optional<SymInt> &hop,
          const std::optional<SymInt> &windowLength, const Expr &window);

  SymInt length, hop, windowLength;
  /// May be null.
  Expr window;
};

/// `stft`, of a signal that gains `padding` at each end.
void inferFrames(Meta &result, const Expr &self, const Framing &framing, const SymInt &padding,
                 std::optional<bool> onesided, std::optional<bool> returnComplex,
                 std::optional<bool> alignToWindow);
/// `istft`.
void inferSignal(Meta &result, const Expr &self, const Framing &framing, bool center,
                 std::optional<bool> onesided, const std::optional<SymInt> &length,
                 bool returnComplex);

} // namespace atenc::aten
