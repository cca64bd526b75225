// Ops that read and write at positions that tensors give.

include "dialects/aten/AtenOp.td"

class Aten_IndexingOp<string mnemonic, string text, dag parameters, list<Rule> rules,
                      list<string> names = []> : Aten_Op<mnemonic, parameters, rules> {
  let summary = text;
  let aliases = names;
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

def Aten_IndexOp : Aten_IndexingOp<"index", "self[indices], with tensors of integers or masks",
    (ins Tensor:$self, Indices:$indices), [ShapeIs<"advancedIndexShape(self, indices)">],
    ["_unsafe_index"]>;
def Aten_MaskedIndexOp : Aten_IndexingOp<"_unsafe_masked_index", "`index` where a mask holds, and `fill` elsewhere",
    (ins Tensor:$self, Tensor:$mask, Indices:$indices, Scalar:$fill),
    [Expect<"mask", "Bool">, ShapeIs<"broadcastShapes(advancedIndexShape(self, indices), mask.shape())">]>;
def Aten_EmbeddingOp : Aten_IndexingOp<"embedding", "The rows of `weight` that `indices` name",
    (ins Tensor:$weight, Tensor:$indices, Default<Size, "-1">:$padding_idx,
         Default<Bool, "false">:$scale_grad_by_freq, Default<Bool, "false">:$sparse),
    [Rule<"expectRank(weight, 2)">, Expect<"indices", "Index">,
     ShapeIs<"withNewDim(indices.shape(), -1, weight.size(1))">]>;
def Aten_IndexSelectOp : Aten_IndexingOp<"index_select", "The positions of a dimension that a vector names",
    (ins Tensor:$self, Int:$dim, Tensor:$index), [ShapeIs<"selectionShape(self, dim, index)">]>;
def Aten_GatherOp : Aten_IndexingOp<"gather", "result[i][j] = self[i][index[i][j]], for `dim` 1",
    (ins Tensor:$self, Int:$dim, Tensor:$index, Default<Bool, "false">:$sparse_grad),
    [Rule<"expectIndexInside(index, self, wrapDim(dim, self.rank()))">, ShapeIs<"index.shape()">]>;
def Aten_TakeOp : Aten_IndexingOp<"take", "The elements at row-major positions",
    (ins Tensor:$self, Tensor:$index), [Rule<"expectI64(index)">, ShapeIs<"index.shape()">]>;
def Aten_TakeAlongDimOp : Aten_IndexingOp<"take_along_dim", "`gather`, with broadcasting",
    (ins Tensor:$self, Tensor:$indices, Maybe<Int>:$dim),
    [Rule<"expectI64(indices)">, ShapeIs<"takenShape(self, indices, dim)">]>;

def Aten_MaskedSelectOp : Aten_IndexingOp<"masked_select", "A vector of the elements that a mask selects",
    (ins Tensor:$self, Tensor:$mask),
    [Expect<"mask", "Bool">, Broadcast<["self", "mask"]>, ShapeIs<"{dataDependentSize()}">]>;
def Aten_NonzeroOp : Aten_IndexingOp<"nonzero", "A row with the index of each element that is not 0",
    (ins Tensor:$self), [ShapeIs<"{dataDependentSize(), self.rank()}">, DTypeIs<"DType::I64">],
    ["argwhere"]>;
def Aten_NonzeroStaticOp : Aten_IndexingOp<"nonzero_static", "`nonzero`, cut or padded to `size` rows",
    (ins Tensor:$self, Size:$size, Default<Int, "-1">:$fill_value),
    [ShapeIs<"{size, self.rank()}">, DTypeIs<"DType::I64">]>;

class Aten_ColumnsOp<string mnemonic, string operand>
    : Aten_IndexingOp<mnemonic, "The columns of `nonzero`", !dag(ins, [Tensor], [operand]),
    [ShapeIs<"{dataDependentSize()}">, DTypeIs<"DType::I64">,
     Rule<"result.all.assign(std::max<std::int64_t>(" # operand # ".rank(), 1), result)">]> {
  let results = (outs Variadic<Aten_Value>:$result);
}
def Aten_NonzeroColumnsOp : Aten_ColumnsOp<"nonzero_numpy", "self">;
def Aten_WhereColumnsOp : Aten_ColumnsOp<"where.default", "condition">;

def Aten_OneHotOp : Aten_IndexingOp<"one_hot", "Adds a dimension that is 1 at each class and 0 elsewhere",
    (ins Tensor:$self, Default<Size, "-1">:$num_classes),
    [Rule<"expectI64(self)">,
     ShapeIs<"withNewDim(self.shape(), -1, num_classes == -1 ? dataDependentSize() : num_classes)">]>;

def Aten_RepeatPositionsOp : Aten_IndexingOp<"repeat_interleave.Tensor", "Each i, repeats[i] times",
    (ins Tensor:$repeats, Maybe<Size>:$output_size),
    [Rule<"expectRank(repeats, 1)">, Expect<"repeats", "Index">,
     ShapeIs<"{output_size ? *output_size : dataDependentSize()}">]>;
def Aten_RepeatInterleaveOp : Aten_IndexingOp<"repeat_interleave.self_Tensor",
    "Each element, as often as `repeats` says",
    (ins Tensor:$self, Tensor:$repeats, Maybe<Int>:$dim, Maybe<Size>:$output_size),
    [ShapeIs<"interleavedShape(self, repeats, dim, output_size)">]>;

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

def Aten_IndexPutOp : Aten_IndexingOp<"index_put", "`self`, after self[indices] = values, or +=",
    (ins Tensor:$self, Indices:$indices, TensorOrScalar:$values, Default<Bool, "false">:$accumulate,
         Default<Bool, "false">:$unsafe),
    [Rule<[{// Eager runs one mask and one value as `masked_fill`, which converts the value.
      bool isOneMask = llvm::any_of(indices, isMask) &&
                       llvm::count_if(indices, [](const Expr &index) { return bool(index); }) == 1;
      if (accumulate || !isOneMask || values.numel() != 1)
        expectSameDType({self, values})}]>,
     Rule<"expectIndexPut(self, indices, values)">],
    ["_unsafe_index_put", "_index_put_impl"]>;
def Aten_MaskedIndexPutOp : Aten_IndexingOp<"_unsafe_masked_index_put_accumulate",
    "`index_put` that adds the values where a mask holds",
    (ins Tensor:$self, Tensor:$mask, Indices:$indices, Tensor:$values),
    [Expect<"mask", "Bool">, SameDType<["self", "values"]>, Rule<"advancedIndexShape(self, indices)">]>;
def Aten_PutOp : Aten_IndexingOp<"put", "The reverse of `take`",
    (ins Tensor:$self, Tensor:$index, Tensor:$source, Default<Bool, "false">:$accumulate),
    [SameDType<["self", "source"]>, Rule<"expectI64(index)">,
     Rule<[{require(eq(index.numel(), source.numel()), "expects an index for each element of 'source'")}]>]>;

// The reverses of `index_select`.
class Aten_IndexUpdateOp<string mnemonic, string text, dag more = (ins), list<Rule> rules = []>
    : Aten_IndexingOp<mnemonic, text, !con((ins Tensor:$self, Int:$dim, Tensor:$index, Tensor:$source), more),
        [SameDType<["self", "source"]>, Rule<"expectSelection(self, dim, index, source)">] # rules>;

def Aten_IndexCopyOp : Aten_IndexUpdateOp<"index_copy", "Writes the slices of `source` at positions of a dimension",
    (ins), [Rule<"expectI64(index)">]>;
def Aten_IndexAddOp : Aten_IndexUpdateOp<"index_add", "`index_copy` that adds alpha * source",
    (ins Default<Scalar, "1">:$alpha), [Fits<["alpha"]>]>;
def Aten_IndexReduceOp : Aten_IndexUpdateOp<"index_reduce", "`index_copy` that reduces",
    (ins String:$reduce, Default<Bool, "true">:$include_self),
    [Expect<"self", "NotBool">, Rule<[{expectReduction(reduce, {"prod", "mean", "amax", "amin"})}]>]>;
def Aten_IndexFillOp : Aten_IndexingOp<"index_fill", "Writes one value at positions of a dimension",
    (ins Tensor:$self, Int:$dim, Tensor:$index, TensorOrScalar:$value),
    [Rule<"wrapDim(dim, self.rank()); expectI64(index); expectRank(index, 0, 1)">,
     Rule<"expectRank(value, 0); expectFits(value, self.dtype())">]>;

def Aten_Scatters : Rule<"expectScatter(self, dim, index, src)">;

def Aten_ScatterOp : Aten_IndexingOp<"scatter", "The reverse of `gather`, for a tensor or one value",
    (ins Tensor:$self, Int:$dim, Tensor:$index, MaybeTensor:$src, MaybeTensorOrScalar:$value,
         Maybe<String>:$reduce),
    [Rule<[{require(!src != !value, "expects either 'src' or 'value'")}]>, Aten_Scatters,
     Rule<"expectRank(value, 0); expectFits(value, self.dtype())">,
     Rule<[{expectReduction(reduce.value_or("add"), {"add", "multiply"})}]>]>;
def Aten_ScatterAddOp : Aten_IndexingOp<"scatter_add", "`scatter` that adds",
    (ins Tensor:$self, Int:$dim, Tensor:$index, Tensor:$src), [Aten_Scatters]>;
def Aten_ScatterReduceOp : Aten_IndexingOp<"scatter_reduce", "`scatter` that reduces",
    (ins Tensor:$self, Int:$dim, Tensor:$index, Tensor:$src, String:$reduce,
         Default<Bool, "true">:$include_self),
    [Aten_Scatters, Rule<[{expectReduction(reduce, {"sum", "prod", "mean", "amax", "amin"})}]>]>;

foreach op = [Aten_IndexPutOp, Aten_PutOp, Aten_IndexCopyOp, Aten_IndexAddOp, Aten_IndexReduceOp,
              Aten_IndexFillOp, Aten_ScatterOp, Aten_ScatterAddOp, Aten_ScatterReduceOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

let results = (outs), hasEffects = 1 in
def Aten_AssertAsyncOp : Aten_IndexingOp<"_assert_async", "Ends the run if the only element is 0",
    (ins Tensor:$self, Default<String, [{"assertion failed"}]>:$assert_msg),
    [Rule<[{require(eq(self.numel(), 1), "expects one element, but has shape ", self.shape())}]>]>;

def : Autocast<"Promote", ["cpu"], [Aten_IndexCopyOp]>;
def : Autocast<"Promote", ["cuda", "xpu", "mps"], [Aten_IndexPutOp, Aten_ScatterAddOp]>;
