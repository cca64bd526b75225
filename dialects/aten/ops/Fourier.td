// Fourier transforms, and the windows and frames of short-time ones.

include "dialects/aten/AtenOp.td"

def Aten_PrimFftOp : Aten_Op<"prim_fft",
    (ins Tensor:$self, Int:$dim, Size:$length, String:$kind, Bool:$inverse, Int:$normalization),
    [ShapeIs<"transformedShape(self, dim, length, kind, normalization)">]>, HasRole<"Host"> {
  let summary = "The discrete Fourier transform of signals of `length` along `dim`";
  let description = [{
    `kind` is `c2c`, `r2c` or `c2r`. A complex side has a last dimension of its two parts, and beside
    a real one it is the first `length / 2 + 1` frequencies. `r2c` is never inverse, and `c2r` always
    is. `normalization` 1 divides by the root of the length, and 2 by the length.
  }];
  let routine = "fft";
  let hasFormula = 0;
}

//===----------------------------------------------------------------------===//
// The kernels that eager's transforms call, and that a traced graph has
//===----------------------------------------------------------------------===//

defvar Normalization = Default<Int, "0">;

def Aten_FftComplexToComplexOp : Aten_Op<"_fft_c2c",
    (ins Tensor:$self, Ints:$dim, Normalization:$normalization, Bool:$forward),
    [Expect<"self", "Complex">, Rule<"wrapDims(dim, self.rank())">]> {
  let summary = "The transform of complex signals, or its inverse";
  let aliases = ["prims::fft_c2c"];
}

def Aten_FftRealToComplexOp : Aten_Op<"_fft_r2c",
    (ins Tensor:$self, Ints:$dim, Normalization:$normalization, Bool:$onesided),
    [Expect<"self", "Float">, DTypeIs<"complexDType(self.dtype())">,
     Rule<[{std::int64_t last = lastTransformed(self, dim);
       if (onesided)
         result.shape[last] = halfSpectrum(self.size(last))}]>]> {
  let summary = "The transform of real signals; `onesided` leaves out the half that mirrors the other";
  let aliases = ["prims::fft_r2c"];
}

def Aten_FftComplexToRealOp : Aten_Op<"_fft_c2r",
    (ins Tensor:$self, Ints:$dim, Normalization:$normalization, Size:$last_dim_size),
    [Expect<"self", "Complex">, DTypeIs<"realDType(self.dtype())">,
     ShapeIs<"withSize(self.shape(), lastTransformed(self, dim), last_dim_size)">]> {
  let summary = "The inverse of a one-sided `_fft_r2c`";
  let aliases = ["prims::fft_c2r"];
}

//===----------------------------------------------------------------------===//
// torch.fft
//===----------------------------------------------------------------------===//

// `NAME` is a `Transform` of rules/Fourier.h.
multiclass Aten_Transform<string stem, string text> {
  let formula = "Transform<" # NAME # ">" in
  def Aten_ # NAME # 1dOp : Aten_Op<"fft_" # stem,
      (ins Tensor:$self, Maybe<Size>:$n, Default<Int, "-1">:$dim, Maybe<String>:$norm),
      [Rule<"inferTransform(result, " # NAME # ", self, Shape{lengthOrAll(n)}, Dims{dim}, norm)">]> {
    let summary = text;
  }
  let formula = "TransformPlanes<" # NAME # ">" in
  def Aten_ # NAME # 2dOp : Aten_Op<"fft_" # stem # "2",
      (ins Tensor:$self, Maybe<Sizes>:$s, Default<Ints, "Dims({-2, -1})">:$dim, Maybe<String>:$norm),
      [Rule<"inferTransform(result, " # NAME # ", self, s, dim, norm)">]> {
    let summary = "`fft_" # stem # "` over two dimensions";
  }
  let formula = "TransformAll<" # NAME # ">" in
  def Aten_ # NAME # NdOp : Aten_Op<"fft_" # stem # "n",
      (ins Tensor:$self, Maybe<Sizes>:$s, Maybe<Ints>:$dim, Maybe<String>:$norm),
      [Rule<"inferTransform(result, " # NAME # ", self, s, dim, norm)">]> {
    let summary = "`fft_" # stem # "` over any dimensions";
  }
}

defm Fft : Aten_Transform<"fft", "The discrete Fourier transform, of a signal that is cut or padded to length `n`">;
defm Ifft : Aten_Transform<"ifft", "The inverse of `fft_fft`">;
defm Rfft : Aten_Transform<"rfft", "The first half of the `fft_fft` of a real signal">;
defm Irfft : Aten_Transform<"irfft", "The inverse of `fft_rfft`">;
defm Hfft : Aten_Transform<"hfft", "The real `fft_fft` of a Hermitian signal, from its first half">;
defm Ihfft : Aten_Transform<"ihfft", "The inverse of `fft_hfft`">;

class Aten_ShiftOp<string mnemonic, string text, int isInverse>
    : Aten_Op<mnemonic, (ins Tensor:$self, Maybe<Ints>:$dim), [Rule<"wrapDims(dim.value_or(Dims()), self.rank())">]> {
  let summary = text;
  let formula = "Shift<" # isInverse # ">";
}
def Aten_FftShiftOp : Aten_ShiftOp<"fft_fftshift", "Rolls frequency 0 to the middle", 0>;
def Aten_IfftShiftOp : Aten_ShiftOp<"fft_ifftshift", "The inverse of `fft_fftshift`", 1>;

def GivesFloats : Rule<[{require(isInexact(result.dtype), "expects a float dtype, but has ", result.dtype)}]>;

def Aten_FftFrequenciesOp : Aten_Factory<"fft_fftfreq", "The frequencies of `fft_fft`, for samples `d` apart",
    (ins Size:$n, Default<Float, "1">:$d), [ShapeIs<"{n}">], [GivesFloats]>;
def Aten_RfftFrequenciesOp : Aten_Factory<"fft_rfftfreq", "The frequencies of `fft_rfft`, for samples `d` apart",
    (ins Size:$n, Default<Float, "1">:$d), [ShapeIs<"{halfSpectrum(n)}">], [GivesFloats]>;

//===----------------------------------------------------------------------===//
// Short-time transforms
//===----------------------------------------------------------------------===//

defvar Frames = (ins Tensor:$self, Size:$n_fft, Maybe<Size>:$hop_length, Maybe<Size>:$win_length, MaybeTensor:$window);
defvar Flag = Default<Bool, "false">;
defvar Spectra = (ins Flag:$normalized, Maybe<Bool>:$onesided, Maybe<Bool>:$return_complex, Maybe<Bool>:$align_to_window);

class Aten_FramesSignal<string padding> : Rule<[{inferFrames(result, self, Framing(n_fft, hop_length, win_length, window),
    }] # padding # ", onesided, return_complex, align_to_window)">;

def Aten_StftOp : Aten_Op<"stft", !con(Frames, Spectra), [Aten_FramesSignal<"0">]> {
  let summary = "The transform of each windowed frame of a signal";
}
def Aten_CenteredStftOp : Aten_Op<"stft.center",
    !con(Frames, (ins Default<Bool, "true">:$center, Default<String, [{"reflect"}]>:$pad_mode), Spectra),
    [Aten_FramesSignal<"center ? floorDiv(n_fft, 2) : 0">]> {
  let summary = "`stft` of a signal that is padded by half a frame at each end";
}

def Aten_IstftOp : Aten_Op<"istft",
    !con(Frames, (ins Default<Bool, "true">:$center, Flag:$normalized, Maybe<Bool>:$onesided, Maybe<Size>:$length,
                      Flag:$return_complex)),
    [Rule<"inferSignal(result, self, Framing(n_fft, hop_length, win_length, window), center, onesided, length, return_complex)">]> {
  let summary = "The signal that best fits a short-time transform, by overlapping and adding its frames";
}

class Aten_WindowOp<string name, string text, dag parameters = (ins)> : Aten_Factory<name # "_window", text,
    !con((ins Size:$window_length, Default<Bool, "true">:$periodic), parameters), [ShapeIs<"{window_length}">],
    [GivesFloats]>;

def Aten_HannWindowOp : Aten_WindowOp<"hann", "One period of a raised cosine">;
def Aten_HammingWindowOp : Aten_WindowOp<"hamming", "alpha - beta * cos, over one period",
    (ins Default<Float, "0.54">:$alpha, Default<Float, "0.46">:$beta)>;
def Aten_BlackmanWindowOp : Aten_WindowOp<"blackman", "A sum of two cosines that is 0 at the ends">;
def Aten_BartlettWindowOp : Aten_WindowOp<"bartlett", "A triangle">;
def Aten_KaiserWindowOp : Aten_WindowOp<"kaiser", "A window of the Bessel function `i0`",
    (ins Default<Float, "12">:$beta)>;

def : Autocast<"Float32", ["cpu"], [Aten_Fft1dOp, Aten_Fft2dOp, Aten_FftNdOp, Aten_Ifft1dOp, Aten_Ifft2dOp,
    Aten_IfftNdOp, Aten_Rfft1dOp, Aten_Rfft2dOp, Aten_RfftNdOp, Aten_Irfft1dOp, Aten_Irfft2dOp, Aten_IrfftNdOp,
    Aten_Hfft1dOp, Aten_Ihfft1dOp, Aten_StftOp, Aten_CenteredStftOp]>;
