// Ops that a boolean mask steers.

include "dialects/aten/AtenOp.td"

def Aten_MaskedScatterOp : Aten_Op<"masked_scatter", (ins Tensor:$self, Tensor:$mask, Tensor:$source),
    [Expect<"mask", "Bool">, SameDType<["self", "source"]>, Broadcast<["self", "mask"]>]> {
  let summary = "Fills the positions that a mask selects with successive elements of `source`";
}

def Aten_MaskedScatterBackwardOp : Aten_Op<"masked_scatter_backward",
    (ins Tensor:$grad_output, Tensor:$mask, Sizes:$sizes),
    [Expect<"mask", "Bool">, Broadcast<["grad_output", "mask"]>, ShapeIs<"sizes">]> {
  let summary = "The gradient of the `source` of `masked_scatter`: the selected elements, and then zeros";
}

def Aten_MaskedFillOp : Aten_Op<"masked_fill", (ins Tensor:$self, Tensor:$mask, TensorOrScalar:$value),
    [Expect<"mask", "Bool">, Rule<"expectRank(value, 0); expectFits(value, self.dtype())">,
     Broadcast<["self", "mask"]>]> {
  let summary = "Fills the positions that a mask selects with one value";
  let isPointwise = 1;
}

foreach op = [Aten_MaskedScatterOp, Aten_MaskedFillOp] in
  def op # InPlace : Aten_InPlaceOp<op>;
