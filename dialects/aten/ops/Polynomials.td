// Orthogonal polynomials. The degree `n` is rounded towards zero, and a negative one gives 0.

include "dialects/aten/AtenOp.td"

class Aten_PolynomialOp<string name, string text> : Aten_PointwiseOp<"special_" # name,
    (ins TensorOrScalar:$x, TensorOrScalar:$n), ["x", "n"], IntToFloat> {
  let summary = text;
}

foreach kind = ["T", "U", "V", "W"] in {
defvar name = "chebyshev_polynomial_" # !tolower(kind);
let formula = "Chebyshev<'" # kind # "'>" in
def Aten_Chebyshev # kind # Op : Aten_PolynomialOp<name, "Chebyshev's polynomial " # kind # " of degree `n`">;
let formula = "ShiftedChebyshev<'" # kind # "'>" in
def Aten_ShiftedChebyshev # kind # Op : Aten_PolynomialOp<"shifted_" # name, "`special_" # name # "` at 2 * x - 1">;
}

def Aten_HermiteHOp : Aten_PolynomialOp<"hermite_polynomial_h", "The physicists' Hermite polynomial of degree `n`">;
def Aten_HermiteHeOp : Aten_PolynomialOp<"hermite_polynomial_he", "The probabilists' Hermite polynomial of degree `n`">;
def Aten_LaguerreOp : Aten_PolynomialOp<"laguerre_polynomial_l", "Laguerre's polynomial of degree `n`">;
def Aten_LegendreOp : Aten_PolynomialOp<"legendre_polynomial_p", "Legendre's polynomial of degree `n`">;
