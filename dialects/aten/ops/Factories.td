// Ops that make a tensor from sizes and numbers.

include "dialects/aten/AtenOp.td"

def Aten_OfSize : ShapeIs<"size">;
def Aten_FillValueFits : Rule<"expectFillValue(fill_value, result)">;

def Aten_FullOp : Aten_Factory<"full", "One value everywhere", (ins Sizes:$size, TensorOrScalar:$fill_value),
    [Aten_OfSize, DTypeIs<"resultDType(fill_value)">], [Aten_FillValueFits]>, MakesConstant;
def Aten_FullLikeOp : Aten_Factory<"full_like", "`full`, with the shape of `self`",
    (ins Tensor:$self, TensorOrScalar:$fill_value), [], [Aten_FillValueFits]> {
  let aliases = ["prims::full_like"];
}
def Aten_NewFullOp : Aten_Factory<"new_full", "`full`, with the dtype and device of `self`",
    (ins Tensor:$self, Sizes:$size, TensorOrScalar:$fill_value), [Aten_OfSize], [Aten_FillValueFits]>;
def Aten_ScalarTensorOp : Aten_Factory<"scalar_tensor", "A 0-d tensor", (ins TensorOrScalar:$s),
    [DTypeIs<"DType::F32">], [Rule<"expectFillValue(s, result)">]>, MakesConstant {
  let aliases = ["prims::scalar_tensor"];
}

multiclass Aten_Constant<string mnemonic, string text> {
  def Aten_ # NAME # Op : Aten_Factory<mnemonic, text, (ins Sizes:$size), [Aten_OfSize]> {
    let makesConstant = !ne(mnemonic, "empty");
    let aliases = !if(!eq(mnemonic, "zeros"), ["_efficientzerotensor"], []<string>);
  }
  def Aten_ # NAME # LikeOp : Aten_Factory<mnemonic # "_like",
      "`" # mnemonic # "`, with the shape of `self`", (ins Tensor:$self), []>;
  def Aten_New # NAME # Op : Aten_Factory<"new_" # mnemonic,
      "`" # mnemonic # "`, with the dtype and device of `self`", (ins Tensor:$self, Sizes:$size),
      [Aten_OfSize]>;
}
defm Zeros : Aten_Constant<"zeros", "0 everywhere">;
defm Ones : Aten_Constant<"ones", "1 everywhere">;
defm Empty : Aten_Constant<"empty", "Unspecified elements">;

def Aten_HasStrides : Rule<"expectStrides(size, stride, 0)">;

def Aten_EmptyStridedOp : Aten_Factory<"empty_strided", "`empty`, with the given strides",
    (ins Sizes:$size, Sizes:$stride), [Aten_OfSize, Aten_HasStrides]>, HasAliasing<"StatesStrides">;
def Aten_NewEmptyStridedOp : Aten_Factory<"new_empty_strided", "`new_empty`, with the given strides",
    (ins Tensor:$self, Sizes:$size, Sizes:$stride), [Aten_OfSize, Aten_HasStrides]>,
    HasAliasing<"StatesStrides">;
def Aten_EmptyPermutedOp : Aten_Factory<"empty_permuted", "`empty`, with its dimensions in any order",
    (ins Sizes:$size, Ints:$physical_layout), [Aten_OfSize],
    [Rule<[{require(std::ranges::is_permutation(physical_layout, allDims(std::ssize(size))),
                    "expects 'physical_layout' to name each dimension once")}]>]>;

def Aten_ArangeOp : Aten_Factory<"arange", "start, start + step, and so on, short of `end`",
    (ins Default<Scalar, "0">:$start, Scalar:$end, Default<Scalar, "1">:$step),
    [DTypeIs<"start.asInteger() && end.asInteger() && step.asInteger() ? DType::I64 : DType::F32">],
    [ShapeIs<"{arangeLength(start, end, step, result.dtype)}">]>;

def Aten_ProgressionOp : Aten_Factory<"arange.length", "`arange` of a given length, for bounds that only a run will tell",
    (ins TensorOrScalar:$start, TensorOrScalar:$step, Size:$length),
    [Rule<"expectRank(start, 0); expectRank(step, 0)">, ShapeIs<"{length}">, DTypeIs<"DType::F32">]>;

def Aten_Spaced : Rule<"inferSpaced(result, start, end, steps, dtype)">;
def Aten_EndsFit : Rule<"if (!le(steps, 1).isTrue()) { expectFits(start, result.dtype); expectFits(end, result.dtype); }">;

def Aten_LinspaceOp : Aten_Factory<"linspace", "Evenly spaced values from `start` to `end`",
    (ins TensorOrScalar:$start, TensorOrScalar:$end, Size:$steps), [Aten_Spaced], [Aten_EndsFit]>;
def Aten_LogspaceOp : Aten_Factory<"logspace", "base ** linspace(start, end, steps)",
    (ins TensorOrScalar:$start, TensorOrScalar:$end, Size:$steps, Default<Float, "10">:$base),
    [Aten_Spaced], [Aten_EndsFit]>;

def Aten_EyeOp : Aten_Factory<"eye", "A matrix with 1 on its diagonal and 0 elsewhere",
    (ins Size:$n, Maybe<Size>:$m), [ShapeIs<"{n, m.value_or(n)}">]>;

class Aten_TriangleIndicesOp<string triangle, code count> : Aten_Factory<triangle # "_indices",
    "The rows and the columns of the elements that `" # triangle # "` keeps",
    (ins Size:$row, Size:$col, Default<Size, "0">:$offset), [ShapeIs<"{2, " # count # "}">, DTypeIs<"DType::I64">],
    [Rule<[{require(result.dtype == DType::I32 || result.dtype == DType::I64,
                    "expects dtype i32 or i64, but has ", result.dtype)}]>]>;

def Aten_TrilIndicesOp : Aten_TriangleIndicesOp<"tril", "lowerTriangleSize(row, col, offset)">;
def Aten_TriuIndicesOp : Aten_TriangleIndicesOp<"triu", "lowerTriangleSize(col, row, -offset)">;

def Aten_FillOp : Aten_Op<"fill", (ins Tensor:$self, TensorOrScalar:$value),
    [Rule<"expectFillValue(value, result)">]>, HasAliasing<"Fills"> {
  let summary = "One value, with the shape, dtype and device of `self`";
  let aliases = ["prims::fill"];
}

def Aten_ZeroOp : Aten_Op<"zero", (ins Tensor:$self)>,
    HasAliasing<"Fills"> { let summary = "`fill` with 0"; }

foreach op = [Aten_FillOp, Aten_ZeroOp] in
  def op # InPlace : Aten_InPlaceOp<op>;
