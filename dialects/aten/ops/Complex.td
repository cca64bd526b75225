// Ops that make complex numbers, and take them apart. --aten-lower-dtypes removes the three that
// have no formula.

include "dialects/aten/AtenOp.td"

defvar TakesParts = [Rule<[{require(isFloat(result.dtype) && result.dtype != DType::BF16,
                                    "expects parts of f16, f32 or f64, but has ", result.dtype)}]>,
                     DTypeIs<"complexDType(result.dtype)">];

let hasFormula = 0 in {

def Aten_MakeComplexOp : Aten_Op<"complex", (ins Tensor:$real, Tensor:$imag),
    [SameDType<["real", "imag"]>, Broadcast<["real", "imag"]>] # TakesParts> {
  let summary = "real + imag * i";
  let isPointwise = 1;
}

def Aten_ViewAsRealOp : Aten_AliasingOp<"view_as_real", (ins Tensor:$self),
    [Expect<"self", "Complex">, Rule<"give(result, {storedMeta(result)})">]> {
  let summary = "The real and the imaginary part, along a new last dimension";
}

def Aten_ViewAsComplexOp : Aten_AliasingOp<"view_as_complex", (ins Tensor:$self),
    [Rule<[{expectRank(self, 1, Range::infinity);
       require(eq(self.size(-1), 2), "expects a last dimension of size 2, but has shape ", self.shape());
       result.shape.pop_back()}]>] # TakesParts> {
  let summary = "The reverse of `view_as_real`";
}

} // hasFormula

def Aten_FromPolarOp : Aten_Op<"polar", (ins Tensor:$abs, Tensor:$angle),
    [SameDType<["abs", "angle"]>, Broadcast<["abs", "angle"]>] # TakesParts> {
  let summary = "abs * e ** (angle * i)";
  let isPointwise = 1;
}

def Aten_ConjugateOp : Aten_Op<"conj_physical", (ins Tensor:$self)> {
  let summary = "The complex conjugate";
  let aliases = ["_conj_physical", "_conj_copy"];
  let isPointwise = 1;
}
def Aten_ConjugateInPlaceOp : Aten_InPlaceOp<Aten_ConjugateOp>;

def Aten_IsRealOp : Aten_UnaryOp<"isreal", AlwaysBool> { let summary = "Whether the imaginary part is zero"; }

def Aten_ToComplexHalfOp : Aten_AliasingOp<"chalf", (ins Tensor:$self), [DTypeIs<"DType::Complex32">]>, Aten_MayCopy {
  let summary = "`to` complex32";
}

class Aten_ComplexView<string mnemonic, string text, list<Rule> rules = [], list<string> names = []>
    : Aten_AliasingOp<mnemonic, (ins Tensor:$self), rules> {
  let summary = text;
  let aliases = names;
}

def GivesParts : DTypeIs<"realDType(self.dtype())">;
def Aten_RealPartOp : Aten_ComplexView<"real", "The real part", [GivesParts], ["prims::real"]>;
def Aten_ImagPartOp : Aten_ComplexView<"imag", "The imaginary part", [Expect<"self", "Complex">, GivesParts],
    ["prims::imag"]>;

// --aten-functionalize knows how to write through these two, so their formulas need not be views.
def Aten_ConjugateViewOp : Aten_ComplexView<"_conj", "A view that shows the conjugates", [], ["conj", "prims::conj"]>;
def Aten_NegatedViewOp : Aten_ComplexView<"_neg_view", "A view that shows the negatives">;

def Aten_ResolveConjugateOp : Aten_ComplexView<"resolve_conj", "A copy of a conjugate view, and otherwise `self`">,
    Aten_MayCopy;
def Aten_ResolveNegatedOp : Aten_ComplexView<"resolve_neg", "A copy of a negated view, and otherwise `self`">,
    Aten_MayCopy;

def Aten_AdjointOp : Aten_ComplexView<"mH", "The conjugate transpose of the last two dimensions",
    [Rule<[{if (self.rank() > 0) {
       expectRank(self, 2, Range::infinity);
       std::swap(result.shape.end()[-2], result.shape.back());
     } }]>], ["adjoint", "matrix_H"]>;
