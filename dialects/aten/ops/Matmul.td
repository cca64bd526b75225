// Products of matrices and vectors.

include "dialects/aten/AtenOp.td"

class Multiplies<string lhs, string rhs>
    : Rule<"inferProduct(result, " # lhs # ", " # rhs # ")">;
// The same for operands of fixed ranks, whose batches do not broadcast.
class MultipliesRanks<string lhs, int lhsRank, string rhs, int rhsRank>
    : Rule<"inferProduct(result, " # lhs # ", " # lhsRank # ", " # rhs # ", " # rhsRank # ")">;
def AddsSelf : Rule<"expectAddend(self, result)">;

defvar Factors = (ins Default<Scalar, "1">:$beta, Default<Scalar, "1">:$alpha);
defvar FactorNames = ["beta", "alpha"];

def Aten_MatmulOp : Aten_Op<"matmul", (ins Tensor:$self, Tensor:$other), [Multiplies<"self", "other">]> {
  let summary = "Python's self @ other";
  let aliases = ["linalg_matmul"];
}
def Aten_MmOp : Aten_Op<"mm", (ins Tensor:$self, Tensor:$mat2), [MultipliesRanks<"self", 2, "mat2", 2>]> {
  let summary = "The product of two matrices";
}
def Aten_BmmOp : Aten_Op<"bmm", (ins Tensor:$self, Tensor:$mat2), [MultipliesRanks<"self", 3, "mat2", 3>]> {
  let summary = "The products of two batches of matrices";
}
def Aten_MvOp : Aten_Op<"mv", (ins Tensor:$self, Tensor:$vec), [MultipliesRanks<"self", 2, "vec", 1>]> {
  let summary = "The product of a matrix and a vector";
}
def Aten_DotOp : Aten_Op<"dot", (ins Tensor:$self, Tensor:$tensor), [MultipliesRanks<"self", 1, "tensor", 1>]> {
  let summary = "The inner product of two vectors";
}
def Aten_VdotOp : Aten_Op<"vdot", (ins Tensor:$self, Tensor:$other), [MultipliesRanks<"self", 1, "other", 1>]> {
  let summary = "`dot`, with `self` conjugated";
}

def Aten_AddmmOp : Aten_Op<"addmm", !con((ins Tensor:$self, Tensor:$mat1, Tensor:$mat2), Factors),
    [MultipliesRanks<"mat1", 2, "mat2", 2>, AddsSelf, FitsOpmath<FactorNames>]>,
    IsFactorOf<"alpha", "mat1"> {
  let summary = "beta * self + alpha * mm(mat1, mat2)";
}
def Aten_AddmmActivationOp : Aten_Op<"_addmm_activation",
    !con(Aten_AddmmOp.arguments, (ins Default<Bool, "false">:$use_gelu)), Aten_AddmmOp.rules> {
  let summary = "`relu` or `gelu` of `addmm`";
}
def Aten_AddmvOp : Aten_Op<"addmv", !con((ins Tensor:$self, Tensor:$mat, Tensor:$vec), Factors),
    [MultipliesRanks<"mat", 2, "vec", 1>, AddsSelf, Fits<FactorNames>]> {
  let summary = "beta * self + alpha * mv(mat, vec)";
}
def Aten_BaddbmmOp : Aten_Op<"baddbmm", !con((ins Tensor:$self, Tensor:$batch1, Tensor:$batch2), Factors),
    [MultipliesRanks<"batch1", 3, "batch2", 3>, AddsSelf, FitsOpmath<FactorNames>]>,
    IsFactorOf<"alpha", "batch1"> {
  let summary = "beta * self + alpha * bmm(batch1, batch2)";
}
def Aten_AddbmmOp : Aten_Op<"addbmm", !con((ins Tensor:$self, Tensor:$batch1, Tensor:$batch2), Factors),
    [MultipliesRanks<"batch1", 3, "batch2", 3>, Rule<"result.shape.erase(result.shape.begin())">, AddsSelf,
     FitsOpmath<FactorNames>]> {
  let summary = "beta * self + alpha * bmm(batch1, batch2).sum(0)";
}

def Aten_LinearOp : Aten_Op<"linear", (ins Tensor:$input, Tensor:$weight, MaybeTensor:$bias),
    [Rule<"inferLinear(result, input, weight)">, Rule<"expectAddend(bias, result)">]> {
  let summary = "input @ weight.T + bias";
}

def Aten_OuterOp : Aten_Op<"outer", (ins Tensor:$self, Tensor:$vec2),
    [Rule<"expectRank(self, 1); expectRank(vec2, 1)">, ShapeIs<"{self.size(0), vec2.size(0)}">,
     DTypeIs<"resultDType({self, vec2})">]> {
  let summary = "result[i, j] = self[i] * vec2[j]";
  let aliases = ["ger"];
}

def Aten_AddrOp : Aten_Op<"addr", !con((ins Tensor:$self, Tensor:$vec1, Tensor:$vec2), Factors),
    [Rule<"expectRank(vec1, 1); expectRank(vec2, 1)">, ShapeIs<"{vec1.size(0), vec2.size(0)}">,
     Rule<"expectBroadcastsTo(self, result.shape)">, Promote<["self", "vec1", "vec2"]>, Fits<FactorNames>]> {
  let summary = "beta * self + alpha * outer(vec1, vec2)";
  let promotesOperands = 1;
}

foreach op = [Aten_AddrOp, Aten_AddmmOp, Aten_AddmvOp, Aten_BaddbmmOp, Aten_AddbmmOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

def : Autocast<"Lower", ["cpu", "cuda", "xpu", "mps"], [Aten_AddbmmOp, Aten_AddmmOp, Aten_BaddbmmOp,
    Aten_BmmOp, Aten_LinearOp, Aten_MatmulOp, Aten_MmOp]>;
def : Autocast<"Lower", ["cuda", "xpu", "mps"], [Aten_AddmvOp, Aten_AddrOp, Aten_MvOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_DotOp, Aten_VdotOp]>;
