// Ops that work on the bits of their operands.

include "dialects/aten/AtenOp.td"

let promotesOperands = 0 in
def Aten_NextafterOp : Aten_BinaryOp<"nextafter", Promoted, "Float"> {
  let summary = "The float beside `self` in the direction of `other`";
}
def Aten_NextafterInPlaceOp : Aten_InPlaceOp<Aten_NextafterOp>;

def Aten_FrexpOp : Aten_Op<"frexp", (ins Tensor:$self),
    [Expect<"self", "Float">, Rule<"result.all = {result, result.with(DType::I32)}">]> {
  let summary = "`self` as mantissa * 2 ** exponent, with a mantissa from 0.5 up to 1 in magnitude";
  let aliases = ["prims::frexp"];
  let results = (outs Aten_Value:$mantissa, Aten_Value:$exponent);
}

def Aten_ThreefryOp : Aten_PointwiseOp<"threefry", (ins Tensor:$counter, TensorOrScalar:$key),
    ["counter", "key"], Promoted, "Any",
    [Rule<[{require(result.dtype == DType::I64, "expects dtype i64, but has ", result.dtype)}]>]> {
  let summary = "64 random bits, by Threefry-2x32 of 20 rounds; the first word of each pair is the low half";
}
