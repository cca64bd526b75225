// The gamma function and its relatives.

include "dialects/aten/AtenOp.td"

def Aten_LgammaOp : Aten_FunctionOp<"lgamma", "log(abs(gamma(self)))", ["special_gammaln"]>;
def Aten_DigammaOp : Aten_FunctionOp<"digamma", "The derivative of `lgamma`", ["special_digamma", "special_psi"]>;

def Aten_PolygammaOp : Aten_PointwiseOp<"polygamma", (ins Int:$n, Tensor:$self), ["self"], IntToFloat, "Any",
    [Rule<[{require(n >= 0, "expects 'n' not to be negative, but it is ", n)}]>]> {
  let summary = "The `n`th derivative of `digamma`";
  let aliases = ["special_polygamma"];
}

def Aten_ZetaOp : Aten_BinaryOp<"special_zeta", IntToFloat> {
  let summary = "Hurwitz's zeta: the sum of (other + k) ** -self over k from 0";
  let aliases = ["prims::zeta"];
}

def Aten_MultiLgammaOp : Aten_PointwiseOp<"mvlgamma", (ins Tensor:$self, Int:$p), ["self"], IntToFloat, "NotBool",
    [Rule<[{require(p >= 1, "expects 'p' to be at least 1, but it is ", p)}]>]> {
  let summary = "The logarithm of the gamma function of dimension `p`";
  let aliases = ["special_multigammaln"];
}
def Aten_IgammaOp : Aten_BinaryOp<"igamma", Promoted, "Float"> {
  let summary = "The share of the integral of gamma(self) that lies below `other`";
  let aliases = ["special_gammainc"];
}
def Aten_IgammacOp : Aten_BinaryOp<"igammac", Promoted, "Float"> {
  let summary = "1 - igamma(self, other)";
  let aliases = ["special_gammaincc"];
}

foreach op = [Aten_LgammaOp, Aten_DigammaOp, Aten_PolygammaOp, Aten_IgammaOp, Aten_IgammacOp, Aten_MultiLgammaOp] in
  def op # InPlace : Aten_InPlaceOp<op>;
