// Bessel's functions, and Airy's.

include "dialects/aten/AtenOp.td"

class Aten_BesselOp<string mnemonic, string text, string kind, int order, list<string> names = [],
                    string operand = "self">
    : Aten_FunctionOp<mnemonic, text # " of order " # order, names, operand> {
  let formula = kind # "<" # order # ">";
}

foreach order = 0...1 in {
def Aten_BesselJ # order # Op
    : Aten_BesselOp<"special_bessel_j" # order, "Bessel's function of the first kind", "BesselJ", order,
                    ["prims::bessel_j" # order]>;
def Aten_BesselY # order # Op
    : Aten_BesselOp<"special_bessel_y" # order, "Bessel's function of the second kind", "BesselY", order>;
def Aten_BesselI # order # Op
    : Aten_BesselOp<"special_i" # order, "The modified function of the first kind", "BesselI", order,
                    !if(order, []<string>, ["i0"]) # ["special_modified_bessel_i" # order, "prims::bessel_i" # order]>;
def Aten_BesselK # order # Op
    : Aten_BesselOp<"special_modified_bessel_k" # order, "The modified function of the second kind", "BesselK", order>;
def Aten_ScaledBesselI # order # Op
    : Aten_BesselOp<"special_i" # order # "e", "e ** -|self| times the modified function of the first kind",
                    "ScaledBesselI", order, ["prims::bessel_i" # order # "e"]>;
def Aten_ScaledBesselK # order # Op
    : Aten_BesselOp<"special_scaled_modified_bessel_k" # order, "e ** x times the modified function of the second kind",
                    "ScaledBesselK", order, [], "x">;
}

def Aten_SphericalBesselJ0Op : Aten_FunctionOp<"special_spherical_bessel_j0", "sin(x) / x",
                                                 ["prims::spherical_bessel_j0"], "x">;
def Aten_AiryOp : Aten_FunctionOp<"special_airy_ai", "Airy's function Ai", [], "x">;

let opName = "i0_", aliases = []<string> in
def Aten_BesselI0InPlaceOp : Aten_InPlaceOp<Aten_BesselI0Op>;
