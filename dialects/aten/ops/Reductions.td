// Ops that combine the elements along some dimensions.

include "dialects/aten/AtenOp.td"

defvar Keepdim = Default<Bool, "false">;

def Reduces : ShapeIs<"reducedShape(self.shape(), reducedDims(self, dim), keepdim)">;
def NeedsElements : Rule<"expectElements(self, reducedDims(self, dim))">;
def GivesFloat : Rule<[{require(isInexact(result.dtype), "expects a float or complex dtype, but has ", result.dtype)}]>;

class Aten_ReductionOp<string mnemonic, string text, dag parameters, list<Rule> more = []>
    : Aten_Op<mnemonic, !con((ins Tensor:$self), parameters), [Reduces] # more> {
  let summary = text;
}

class Aten_SumLikeOp<string mnemonic, string text, Aten_Attribute dims = Maybe<Ints>>
    : Aten_ReductionOp<mnemonic, text, (ins dims:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
                       [DTypeIs<"dtype.value_or(summedDType(self.dtype()))">]>;

def Aten_SumOp : Aten_SumLikeOp<"sum", "The sum">;
def Aten_NansumOp : Aten_SumLikeOp<"nansum", "The sum of the elements that are not NaN">;
def Aten_ProdOp : Aten_SumLikeOp<"prod", "The product", Maybe<Int>>;

class Aten_MeanLikeOp<string mnemonic, string text, string dtypes>
    : Aten_ReductionOp<mnemonic, text, (ins Maybe<Ints>:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
                       [Expect<"self", dtypes>, DTypeIs<"dtype.value_or(self.dtype())">, GivesFloat]>;

def Aten_MeanOp : Aten_MeanLikeOp<"mean", "The mean", "Any">;
def Aten_NanmeanOp : Aten_MeanLikeOp<"nanmean", "The mean of the elements that are not NaN", "Inexact">;

def Aten_LogsumexpOp : Aten_ReductionOp<"logsumexp", "log(sum(e ** self))", (ins Ints:$dim, Keepdim:$keepdim),
    [Promote<["self"], IntToFloat>]> {
  let aliases = ["special_logsumexp"];
}

def Aten_AmaxOp : Aten_ReductionOp<"amax", "The largest element", (ins Maybe<Ints>:$dim, Keepdim:$keepdim),
    [NeedsElements]> {
  let aliases = ["max"];
}
def Aten_AminOp : Aten_ReductionOp<"amin", "The smallest element", (ins Maybe<Ints>:$dim, Keepdim:$keepdim),
    [NeedsElements]> {
  let aliases = ["min"];
}
def Aten_AminmaxOp : Aten_ReductionOp<"aminmax", "The smallest and the largest element",
    (ins Maybe<Int>:$dim, Keepdim:$keepdim), [NeedsElements]> {
  let results = (outs Aten_Value:$min, Aten_Value:$max);
}

class Aten_ArgOp<string mnemonic, string text> : Aten_ReductionOp<mnemonic, text,
    (ins Maybe<Int>:$dim, Keepdim:$keepdim), [NeedsElements, Expect<"self", "NotBool">, DTypeIs<"DType::I64">]>;

def Aten_ArgmaxOp : Aten_ArgOp<"argmax", "The position of the first NaN or largest element">;
def Aten_ArgminOp : Aten_ArgOp<"argmin", "The position of the first NaN or smallest element">;

class Aten_ExtremeOp<string mnemonic, string text> : Aten_ReductionOp<mnemonic, text,
    (ins Int:$dim, Keepdim:$keepdim), [NeedsElements, Rule<"result.all = {result, result.with(DType::I64)}">]> {
  let results = (outs Aten_Value:$values, Aten_Value:$indices);
}

def Aten_MaxDimOp : Aten_ExtremeOp<"max.dim", "`amax` and `argmax`">;
def Aten_MinDimOp : Aten_ExtremeOp<"min.dim", "`amin` and `argmin`">;

class Aten_RunningExtremeOp<string mnemonic, string text> : Aten_Op<mnemonic, (ins Tensor:$self, Int:$dim),
    [Rule<"wrapDim(dim, self.rank()); result.all = {result, result.with(DType::I64)}">]> {
  let summary = "The " # text # " element so far, or NaN after one, and its last position";
  let results = (outs Aten_Value:$values, Aten_Value:$indices);
}

def Aten_CummaxOp : Aten_RunningExtremeOp<"cummax", "largest">;
def Aten_CumminOp : Aten_RunningExtremeOp<"cummin", "smallest">;

def Aten_LogcumsumexpOp : Aten_Op<"logcumsumexp", (ins Tensor:$self, Int:$dim),
    [Expect<"self", "Inexact">, Rule<"wrapDim(dim, self.rank())">]> {
  let summary = "log(cumsum(e ** self)) along a dimension";
  let aliases = ["_logcumsumexp"];
}

// Unlike the others, these reduce nothing when `dim` is an empty list.
class Aten_QuantifierOp<string mnemonic, string text, Aten_Attribute dims>
    : Aten_Op<mnemonic, (ins Tensor:$self, dims:$dim, Keepdim:$keepdim),
              [ShapeIs<"reducedShape(self.shape(), quantifiedDims(self, dim), keepdim)">,
               DTypeIs<"self.dtype() == DType::U8 ? DType::U8 : DType::Bool">]> {
  let summary = text;
}

def Aten_AnyOp : Aten_QuantifierOp<"any", "Whether some element is nonzero", Maybe<Ints>>;
def Aten_AllOp : Aten_QuantifierOp<"all", "Whether every element is nonzero", Maybe<Ints>>;
def Aten_AnyDimOp : Aten_QuantifierOp<"any.dim", "`any` along one dimension", Int>;
def Aten_AllDimOp : Aten_QuantifierOp<"all.dim", "`all` along one dimension", Int>;

def Aten_IsAllTrueOp : Aten_Op<"_is_all_true", (ins Tensor:$self), [Expect<"self", "Bool">, ShapeIs<"{}">]> {
  let summary = "`all` of a whole mask";
}
def Aten_IsAnyTrueOp : Aten_Op<"_is_any_true", (ins Tensor:$self), Aten_IsAllTrueOp.rules> {
  let summary = "`any` of a whole mask";
}

def Aten_SumToSizeOp : Aten_Op<"sum_to_size", (ins Tensor:$self, Sizes:$size),
    [Rule<[{require(sameShape(broadcastShapes(size, self.shape()), self.shape()), "cannot sum shape ",
                    self.shape(), " to ", size)}]>, ShapeIs<"size">,
     DTypeIs<"size == self.shape() ? self.dtype() : summedDType(self.dtype())">]> {
  let summary = "Sums the dimensions along which `size` would broadcast to `self`";
}

def Aten_HashOp : Aten_ReductionOp<"hash_tensor", "The exclusive or of the elements' bits, as i64 or f64",
    (ins Maybe<Ints>:$dim, Keepdim:$keepdim, Default<Int, "0">:$mode),
    [NeedsElements, Rule<[{require(mode == 0, "expects 'mode' to be 0, but it is ", mode)}]>, DTypeIs<"DType::U64">]>;

def Aten_RenormOp : Aten_Op<"renorm", (ins Tensor:$self, Float:$p, Int:$dim, Float:$maxnorm),
    [Expect<"self", "Inexact">, Rule<[{expectRank(self, 2, Range::infinity); wrapDim(dim, self.rank());
       require(p > 0 && maxnorm >= 0, "expects a positive 'p', and a 'maxnorm' that is not negative")}]>]> {
  let summary = "Shortens to `maxnorm` the longer of the slices along a dimension";
}
def Aten_RenormInPlaceOp : Aten_InPlaceOp<Aten_RenormOp>;

class Aten_CountOp<string mnemonic, Aten_Attribute dims> : Aten_Op<mnemonic, (ins Tensor:$self, dims:$dim),
    [ShapeIs<"reducedShape(self.shape(), reducedDims(self, dim), /*keepdim=*/false)">, DTypeIs<"DType::I64">]> {
  let summary = "The number of elements that are not zero";
}

def Aten_CountNonzeroOp : Aten_CountOp<"count_nonzero", Maybe<Int>>;
def Aten_CountNonzeroDimsOp : Aten_CountOp<"count_nonzero.dim_IntList", Ints>;

// Some overloads have `correction`, and the others `unbiased`.
class Aten_SpreadOp<string mnemonic, string text, list<Rule> more = []> : Aten_ReductionOp<mnemonic, text,
    (ins Maybe<Ints>:$dim, Maybe<Scalar>:$correction, Keepdim:$keepdim, Default<Bool, "true">:$unbiased),
    [Expect<"self", "Inexact">, DTypeIs<"realDType(self.dtype())">] # more>;

def Aten_VarOp : Aten_SpreadOp<"var", "The variance">;
def Aten_StdDevOp : Aten_SpreadOp<"std", "The standard deviation">;
def WithMean : Rule<"result.all = {result, result.with(self.dtype())}">;
let results = (outs Aten_Value:$spread, Aten_Value:$mean) in {
def Aten_VarMeanOp : Aten_SpreadOp<"var_mean", "The variance and the mean", [WithMean]>;
def Aten_StdMeanOp : Aten_SpreadOp<"std_mean", "The standard deviation and the mean", [WithMean]>;
}

def Aten_VectorNormOp : Aten_ReductionOp<"linalg_vector_norm", "sum(|self| ** ord) ** (1 / ord)",
    (ins Default<Scalar, "2">:$ord, Maybe<Ints>:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
    [DTypeIs<"normDType(self, ord, reducedDims(self, dim), dtype)">]>;

def Aten_LinalgNormOp : Aten_ReductionOp<"linalg_norm", "A norm of vectors or of matrices",
    (ins Maybe<Scalar>:$ord, Maybe<Ints>:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
    [DTypeIs<[{ord && reducedDims(self, dim).size() > 1 ? matrixNormDType(self, *ord, reducedDims(self, dim), dtype)
        : normDType(self, ord.value_or(2), reducedDims(self, dim), dtype)}]>]>;

defvar MatrixParameters = (ins Default<Ints, "Dims({-2, -1})">:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype);

def Aten_MatrixNormOp : Aten_ReductionOp<"linalg_matrix_norm",
    "The largest singular value (2), or sum of magnitudes of a column (1) or a row (inf); if negative, the smallest",
    !con((ins Scalar:$ord), MatrixParameters), [DTypeIs<"matrixNormDType(self, ord, reducedDims(self, dim), dtype)">]>;

def Aten_NamedMatrixNormOp : Aten_ReductionOp<"linalg_matrix_norm.str_ord", "The Frobenius or the nuclear norm of matrices",
    !con((ins Default<String, [{"fro"}]>:$ord), MatrixParameters),
    [DTypeIs<"matrixNormDType(self, 2, reducedDims(self, dim), dtype)">]>;

def Aten_NamedNormOp : Aten_ReductionOp<"linalg_norm.ord_str", "The Frobenius or the nuclear norm of matrices",
    (ins String:$ord, Maybe<Ints>:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
    [DTypeIs<"matrixNormDType(self, 2, reducedDims(self, dim), dtype)">]>;

def Aten_NormOp : Aten_ReductionOp<"norm", "The older spelling of `linalg_vector_norm`",
    (ins Maybe<Scalar>:$p, Maybe<Ints>:$dim, Keepdim:$keepdim, Maybe<DType>:$dtype),
    [Expect<"self", "Inexact">, DTypeIs<"realDType(dtype.value_or(self.dtype()))">, GivesFloat]> {
  let aliases = ["frobenius_norm"];
}

def : Autocast<"Float32", ["cpu", "cuda", "xpu", "mps"], [Aten_ProdOp]>;
def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_LogsumexpOp, Aten_MatrixNormOp,
    Aten_NamedMatrixNormOp, Aten_NormOp, Aten_SumOp, Aten_VectorNormOp]>;
def : Autocast<"Float32", ["cuda", "xpu"], [Aten_NormOp]>;
def : Autocast<"AsRecorded", ["cuda", "xpu", "mps"], [Aten_LinalgNormOp, Aten_NamedNormOp]>;
