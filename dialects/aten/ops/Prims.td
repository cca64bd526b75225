// The ops of `torch.ops.prims`, which PyTorch's decompositions lead to, where they differ from
// ATen's. The others are aliases, or pointwise ops of the same name.

include "dialects/aten/AtenOp.td"

class Aten_PrimsOp<string name, string text, dag parameters, list<Rule> rules = [], bit sharesMemory = 0>
    : Aten_Op<"prims." # name, parameters, rules> {
  let summary = text;
  let aliases = ["prims::" # name];
  let isView = sharesMemory;
}

let isPointwise = 1 in {
def Aten_PrimsDivOp : Aten_PrimsOp<"div", "`div`, which for integers rounds towards zero",
    (ins TensorOrScalar:$self, TensorOrScalar:$other), [Broadcast<["self", "other"]>, Promote<["self", "other"]>]>;
def Aten_PrimsWhereOp : Aten_PrimsOp<"where", "`where`", (ins TensorOrScalar:$pred, TensorOrScalar:$a, TensorOrScalar:$b),
    [Broadcast<["pred", "a", "b"]>, Promote<["a", "b"]>]>;
}

def Aten_PrimsBroadcastOp : Aten_PrimsOp<"broadcast_in_dim", "Broadcasts to `shape`, in which `a` has the given dimensions",
    (ins Tensor:$a, Sizes:$shape, Ints:$broadcast_dimensions),
    [Rule<[{expectRank(a, std::ssize(broadcast_dimensions));
       require(std::ranges::is_sorted(wrapDims(broadcast_dimensions, std::ssize(shape))), "expects rising dimensions")}]>,
     ShapeIs<"shape">], 1>;
def Aten_PrimsTransposeOp : Aten_PrimsOp<"transpose", "`permute`", (ins Tensor:$a, Ints:$permutation),
    [ShapeIs<"permuteShape(a, permutation)">], 1>;
def Aten_PrimsSqueezeOp : Aten_PrimsOp<"squeeze", "`squeeze.dims`", (ins Tensor:$a, Ints:$dimensions),
    [ShapeIs<"squeezedShape(a, dimensions)">], 1>;
def Aten_PrimsSplitDimOp : Aten_PrimsOp<"split_dim", "One dimension as two", (ins Tensor:$a, Int:$dim, Size:$outer_length),
    [ShapeIs<"unflattenedShape(a, dim, {outer_length, floorDiv(a.size(dim), max(outer_length, 1))})">], 1>;

let formula = "PrimsCollapse" in {
def Aten_PrimsCollapseViewOp : Aten_PrimsOp<"collapse_view", "A `view` of a run of dimensions as one",
    (ins Tensor:$a, Int:$start, Int:$end), [ShapeIs<"flattenedShape(a, start, end)">], 1>;
def Aten_PrimsCollapseOp : Aten_PrimsOp<"collapse", "A copy of `prims.collapse_view`",
    Aten_PrimsCollapseViewOp.arguments, Aten_PrimsCollapseViewOp.rules>;
}

def Aten_PrimsReshapeOp : Aten_PrimsOp<"reshape", "`view_copy`", (ins Tensor:$a, Sizes:$shape), [ShapeIs<"viewShape(a, shape)">]>;
def Aten_PrimsCopyStridedOp : Aten_PrimsOp<"copy_strided", "A copy with the given strides", (ins Tensor:$a, Sizes:$stride),
    [Rule<"expectStrides(a.shape(), stride, 0)">]>, HasAliasing<"StatesStrides">;

def Reduces : ShapeIs<"reducedShape(inp.shape(), dims ? wrapDims(*dims, inp.rank()) : allDims(inp.rank()), /*keepdim=*/false)">;

// `combiner` is a position in the formula's list of them.
class Aten_PrimsReductionOp<string name, int combiner> : Aten_PrimsOp<name, "`" # name # "` over `dims`, in the operand's dtype",
    (ins Tensor:$inp, Maybe<Ints>:$dims, Maybe<DType>:$output_dtype), [Reduces, DTypeIs<"output_dtype.value_or(inp.dtype())">]> {
  let formula = "PrimsReduction<" # combiner # ">";
}

def Aten_PrimsSumOp : Aten_PrimsReductionOp<"sum", 0>;
def Aten_PrimsProdOp : Aten_PrimsReductionOp<"prod", 1>;
def Aten_PrimsAmaxOp : Aten_PrimsReductionOp<"amax", 2>;
def Aten_PrimsAminOp : Aten_PrimsReductionOp<"amin", 3>;
def Aten_PrimsVarOp : Aten_PrimsOp<"var", "`var` over `dims`",
    (ins Tensor:$inp, Maybe<Ints>:$dims, Default<Float, "1">:$correction, Maybe<DType>:$output_dtype),
    [Reduces, DTypeIs<"output_dtype.value_or(realDType(inp.dtype()))">]>;

defvar Options = (ins DType:$dtype, Device:$device);
defvar Made = [DTypeIs<"dtype">, DeviceIs<"device">];

def Aten_PrimsIotaOp : Aten_PrimsOp<"iota", "`length` integers from `start`, `step` apart",
    !con((ins Size:$length, Size:$start, Size:$step), Options), [ShapeIs<"{length}">] # Made>;
def Aten_PrimsFullOp : Aten_PrimsOp<"full", "`full`", !con((ins Sizes:$shape, TensorOrScalar:$fill_value), Options),
    [ShapeIs<"shape">] # Made>;
def Aten_PrimsEmptyOp : Aten_PrimsOp<"empty", "`empty`",
    !con((ins Sizes:$shape, Maybe<Sizes>:$strides, Maybe<Ints>:$physical_layout), Options), [ShapeIs<"shape">] # Made> {
  let aliases = ["prims::empty", "prims::empty_strided", "prims::empty_permuted"];
}
