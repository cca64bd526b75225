// Products that sum over any dimensions.

include "dialects/aten/AtenOp.td"

class Contracts<string operands, string subscripts>
    : Rule<"inferContraction(result, " # operands # ", " # subscripts # ")">;

def Aten_EinsumOp : Aten_Op<"einsum", (ins String:$equation, Tensors:$tensors, Maybe<Ints>:$path),
    [Contracts<"tensors", "parseEquation(equation, tensors)">]> {
  let summary = "The sum of products that an equation in Einstein's notation describes";
}

def Aten_TensordotOp : Aten_Op<"tensordot", (ins Tensor:$self, Tensor:$other, Ints:$dims_self, Ints:$dims_other),
    [SameDType<["self", "other"]>, Expect<"self", "NotBool">,
     Contracts<"{self, other}", "pairDimensions(self, other, dims_self, dims_other)">, DTypeIs<"self.dtype()">]> {
  let summary = "Sums the products over pairs of dimensions";
}

def Aten_InnerOp : Aten_Op<"inner", (ins Tensor:$self, Tensor:$other),
    [Contracts<"{self, other}", "pairLastDimensions(self, other)">]> {
  let summary = "Sums the products over the last dimensions";
}

def Aten_BilinearOp : Aten_Op<"bilinear", (ins Tensor:$input1, Tensor:$input2, Tensor:$weight, MaybeTensor:$bias),
    [SameDType<["input1", "input2", "weight", "bias"]>,
     Contracts<"{input1, weight, input2}", "bilinearSubscripts(input1, input2, weight)">,
     Rule<"expectBroadcastsTo(bias, result.shape)">]> {
  let summary = "input1 @ weight[o] @ input2 + bias[o], for each output feature";
}

def Aten_TrilinearOp : Aten_Op<"_trilinear",
    (ins Tensor:$i1, Tensor:$i2, Tensor:$i3, Ints:$expand1, Ints:$expand2, Ints:$expand3, Ints:$sumdim,
         Default<Int, "1">:$unroll_dim),
    [SameDType<["i1", "i2", "i3"]>,
     Contracts<"{i1, i2, i3}", "expandedSubscripts({i1, i2, i3}, {expand1, expand2, expand3}, sumdim)">,
     DTypeIs<"i1.dtype()">]> {
  let summary = "The sum over `sumdim` of the product of three tensors, each with the new dimensions it names";
}

def Aten_TraceOp : Aten_Op<"trace", (ins Tensor:$self),
    [Rule<"expectRank(self, 2)">, Expect<"self", "NotBool">, ShapeIs<"{}">, DTypeIs<"summedDType(self.dtype())">]> {
  let summary = "The sum of the diagonal";
}

def Aten_CrossOp : Aten_Op<"linalg_cross", (ins Tensor:$self, Tensor:$other, Default<Int, "-1">:$dim),
    [SameDType<["self", "other"]>, Expect<"self", "NotBool">, Rule<[{expectRank(other, self.rank());
      require(sameShape({self.size(dim), other.size(dim)}, {3, 3}), "expects vectors of size 3, but has shapes ",
              self.shape(), " and ", other.shape())}]>, Broadcast<["self", "other"]>]> {
  let summary = "The cross product of the vectors along a dimension";
}

def Aten_CrossAlongOp : Aten_Op<"cross", (ins Tensor:$self, Tensor:$other, Maybe<Int>:$dim),
    [Rule<"std::int64_t along = dim ? *dim : firstTriple(self)">,
     SameDType<["self", "other"]>, Rule<"wrapDim(along, self.rank())">, Broadcast<["self", "other"]>]> {
  let summary = "`linalg_cross`, by default along the first dimension of size 3";
}

def Aten_VecdotOp : Aten_Op<"linalg_vecdot", (ins Tensor:$x, Tensor:$y, Default<Int, "-1">:$dim),
    [SameDType<["x", "y"]>, Expect<"x", "Inexact">, Broadcast<["x", "y"]>,
     ShapeIs<"reducedShape(result.shape, {wrapDim(dim, std::ssize(result.shape))}, /*keepdim=*/false)">]> {
  let summary = "`vdot` of the vectors along a dimension";
}

def Aten_KronOp : Aten_Op<"kron", (ins Tensor:$self, Tensor:$other),
    [ShapeIs<"kroneckerShape(self, other)">, DTypeIs<"promoteDTypes(self.dtype(), other.dtype())">]> {
  let summary = "The Kronecker product: a block of `other` for each element of `self`";
}

def Aten_MultiDotOp : Aten_Op<"linalg_multi_dot", (ins Tensors:$tensors), [Rule<"inferChain(result, tensors)">]> {
  let summary = "The product of several matrices, in the cheapest order";
}

def Aten_VanderOp : Aten_Op<"linalg_vander", (ins Tensor:$x, Maybe<Size>:$N),
    [Expect<"x", "NotBool">, DTypeIs<"summedDType(x.dtype())">,
     Rule<[{result.shape = x.rank() ? x.shape() : Shape{1};
       result.shape.push_back(N.value_or(x.size(-1)));
       require(gt(result.shape.back(), 1), "expects 'N' to exceed 1")}]>]> {
  let summary = "The first `N` powers of each element";
}

def : Autocast<"Lower", ["cuda", "xpu", "mps"], [Aten_EinsumOp]>;
def : Autocast<"Float32", ["cpu"], [Aten_TraceOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_BilinearOp, Aten_TensordotOp]>;
def : Autocast<"AsRecorded", ["cpu"], [Aten_EinsumOp, Aten_InnerOp, Aten_TensordotOp]>;
def : Autocast<"AsRecorded", ["cuda", "xpu", "mps"], [Aten_InnerOp]>;
