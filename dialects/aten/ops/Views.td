// Ops whose results share memory with an operand. Their formulas must use nothing but views, since
// that is how --aten-functionalize learns what they alias.

include "dialects/aten/AtenOp.td"

class Aten_View<string mnemonic, string text, dag parameters, list<Rule> rules = [],
                list<string> names = []> : Aten_AliasingOp<mnemonic, parameters, rules> {
  let summary = text;
  let aliases = names;
}

// `shapes` is a list with the shape of each result.
class Aten_Views<string mnemonic, string text, dag parameters, code shapes, list<string> names = []>
    : Aten_View<mnemonic, text, parameters, [Rule<"for (const Shape &shape : " # shapes # ")" #
                                                  "result.all.push_back(result.with(shape))">], names> {
  let results = (outs Variadic<Aten_Value>:$result);
}

def Aten_AliasOp : Aten_View<"alias", "The same tensor", (ins Tensor:$self), [],
    ["detach", "detach_", "positive", "prims::view_of"]>, MakesConstant;

//===----------------------------------------------------------------------===//
// Other shapes
//===----------------------------------------------------------------------===//

def Aten_ReshapeOp : Aten_View<"reshape", "A view with another shape if the strides allow one, or a copy",
    (ins Tensor:$self, Sizes:$shape), [ShapeIs<"viewShape(self, shape)">]>, Aten_MayCopy,
    HasAliasing<"Reshapes">;
def Aten_ReshapeAsOp : Aten_View<"reshape_as", "`reshape` to the shape of `other`",
    (ins Tensor:$self, TensorAnywhere:$other), [ShapeIs<"viewShape(self, other.shape())">]>, Aten_MayCopy;
def Aten_ViewAsOp : Aten_View<"view_as", "`view` with the shape of `other`",
    (ins Tensor:$self, TensorAnywhere:$other), [ShapeIs<"viewShape(self, other.shape())">]>;
def Aten_ReshapeAliasOp : Aten_View<"_reshape_alias", "The `view` that a `reshape` turned out to be",
    (ins Tensor:$self, Sizes:$size, Sizes:$stride), [ShapeIs<"viewShape(self, size)">]>;
def Aten_ViewDTypeOp : Aten_View<"view.dtype", "The same bytes as another dtype",
    (ins Tensor:$self, DType:$dtype), [ShapeIs<"reinterpretedShape(self, dtype)">, DTypeIs<"dtype">],
    ["prims::view_of_dtype"]>;
def Aten_FlattenOp : Aten_View<"flatten", "`reshape` of a run of dimensions into one",
    (ins Tensor:$self, Default<Int, "0">:$start_dim, Default<Int, "-1">:$end_dim),
    [ShapeIs<"flattenedShape(self, start_dim, end_dim)">]>, Aten_MayCopy;
def Aten_UnflattenOp : Aten_View<"unflatten", "One dimension as several",
    (ins Tensor:$self, Int:$dim, Sizes:$sizes), [ShapeIs<"unflattenedShape(self, dim, sizes)">]>;
def Aten_RavelOp : Aten_View<"ravel", "A contiguous vector of all elements", (ins Tensor:$self),
    [ShapeIs<"{self.numel()}">]>, Aten_MayCopy;

def Aten_UnsqueezeOp : Aten_View<"unsqueeze", "Adds a dimension of size 1",
    (ins Tensor:$self, Int:$dim), [ShapeIs<"withNewDim(self.shape(), dim, 1)">]>;
def Aten_SqueezeOp : Aten_View<"squeeze", "Drops all dimensions of size 1", (ins Tensor:$self),
    [ShapeIs<"squeezedShape(self, allDims(self.rank()))">]>;
def Aten_SqueezeDimOp : Aten_View<"squeeze.dim", "Drops a dimension if it has size 1",
    (ins Tensor:$self, Int:$dim), [ShapeIs<"squeezedShape(self, {dim})">]>;
def Aten_SqueezeDimsOp : Aten_View<"squeeze.dims", "Drops those of some dimensions that have size 1",
    (ins Tensor:$self, Ints:$dim), [ShapeIs<"squeezedShape(self, dim)">]>;

foreach rank = 1...3 in {
  def Aten_Atleast # rank # dOp : Aten_View<"atleast_" # rank # "d",
      "Adds dimensions of size 1 up to rank " # rank, (ins Tensor:$self),
      [ShapeIs<"shapeOfRankAtLeast(self, " # rank # ")">]>;

  let results = (outs Variadic<Aten_Value>:$result), formula = "AtleastEach" in
  def Aten_Atleast # rank # dEachOp : Aten_View<"atleast_" # rank # "d.Sequence",
      "`atleast_" # rank # "d` of each tensor", (ins Tensors:$tensors),
      [Rule<"for (const Expr &tensor : tensors) result.all.push_back(withShape({tensor}, shapeOfRankAtLeast(tensor, " #
            rank # "))[0])">]>;
}

def Aten_ExpandAsOp : Aten_View<"expand_as", "Broadcasts to the shape of `other`",
    (ins Tensor:$self, TensorAnywhere:$other), [ShapeIs<"expandShape(self, other.shape())">]>;

let results = (outs Variadic<Aten_Value>:$result) in {
def Aten_BroadcastTensorsOp : Aten_View<"broadcast_tensors", "Broadcasts tensors against each other",
    (ins Tensors:$tensors), [Rule<"result.all = withShape(tensors, broadcastShapes(tensors))">]>;
def Aten_MeshgridOp : Aten_View<"meshgrid", "Broadcasts each vector along a dimension of its own",
    (ins Tensors:$tensors, Default<String, [{"ij"}]>:$indexing),
    [Rule<"result.all = withShape(tensors, gridShape(tensors, indexing))">]>;
}

//===----------------------------------------------------------------------===//
// Other orders of dimensions
//===----------------------------------------------------------------------===//

class Aten_Permuted<code order> : ShapeIs<"permuteShape(self, " # order # ")">;

def Aten_TransposeOp : Aten_View<"transpose", "Swaps two dimensions",
    (ins Tensor:$self, Int:$dim0, Int:$dim1), [Aten_Permuted<"swappedDims(self, dim0, dim1)">],
    ["swapdims"]>;
def Aten_SwapaxesOp : Aten_View<"swapaxes", "`transpose`, with NumPy's names",
    (ins Tensor:$self, Int:$axis0, Int:$axis1), [Aten_Permuted<"swappedDims(self, axis0, axis1)">]>;
def Aten_TOp : Aten_View<"t", "The transpose of a matrix", (ins Tensor:$self),
    [Rule<"expectRank(self, 0, 2)">, Aten_Permuted<"swappedDims(self, 0, -1)">]>;
def Aten_MatrixTransposeOp : Aten_View<"mT", "Swaps the last two dimensions", (ins Tensor:$self),
    [Rule<"if (self.rank() > 0) expectRank(self, 2, Range::infinity)">,
     Aten_Permuted<"swappedDims(self, self.rank() ? -2 : 0, -1)">]>;
def Aten_NumpyTransposeOp : Aten_View<"numpy_T", "Reverses the dimensions", (ins Tensor:$self),
    [Rule<"std::ranges::reverse(result.shape)">]>;
def Aten_MovedimOp : Aten_View<"movedim", "Moves one dimension",
    (ins Tensor:$self, Int:$source, Int:$destination),
    [Aten_Permuted<"movedDims(self, {source}, {destination})">], ["moveaxis"]>;
def Aten_MovedimsOp : Aten_View<"movedim.intlist", "Moves several dimensions",
    (ins Tensor:$self, Ints:$source, Ints:$destination),
    [Aten_Permuted<"movedDims(self, source, destination)">], ["moveaxis.intlist"]>;

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

def Aten_SelectOp : Aten_View<"select", "One position of a dimension, without that dimension",
    (ins Tensor:$self, Int:$dim, Size:$index), [ShapeIs<"selectedShape(self, dim, index)">]>;
def Aten_NarrowOp : Aten_View<"narrow", "A slice that must lie inside its dimension",
    (ins Tensor:$self, Int:$dim, Size:$start, Size:$length),
    [ShapeIs<"narrowedShape(self, dim, start, length)">]>;
def Aten_NarrowAtOp : Aten_View<"narrow.Tensor", "`narrow` from a position that a tensor gives",
    (ins Tensor:$self, Int:$dim, TensorAnywhere:$start, Size:$length),
    [Expect<"start", "Integer">, Rule<"expectRank(start, 0); dataDependentSize()">,
     ShapeIs<"narrowedShape(self, dim, 0, length)">]>;

// Where symbolic sizes leave the number of results open, `result_count` is that of the traced call.
def Aten_UnbindOp : Aten_Views<"unbind", "`select` of each position of a dimension",
    (ins Tensor:$self, Default<Int, "0">:$dim, Maybe<Int>:$result_count),
    "unboundShapes(self, dim, result_count)">;
def Aten_SplitOp : Aten_Views<"split", "Slices of one size, and what remains",
    (ins Tensor:$self, Size:$split_size, Default<Int, "0">:$dim, Maybe<Int>:$result_count),
    "splitShapes(self, split_size, dim, result_count)", ["unsafe_split"]>;
def Aten_SplitWithSizesOp : Aten_Views<"split_with_sizes", "Successive slices of the given sizes",
    (ins Tensor:$self, Sizes:$split_sizes, Default<Int, "0">:$dim),
    "pieceShapes(self, split_sizes, dim)", ["unsafe_split_with_sizes"]>;
def Aten_SplitSizesOp : Aten_Views<"split.sizes", "`split_with_sizes`",
    (ins Tensor:$self, Sizes:$split_size, Default<Int, "0">:$dim), "pieceShapes(self, split_size, dim)">;
def Aten_ChunkOp : Aten_Views<"chunk", "`split` into at most `chunks` slices",
    (ins Tensor:$self, Int:$chunks, Default<Int, "0">:$dim, Maybe<Int>:$result_count),
    "chunkShapes(self, chunks, dim, result_count)", ["unsafe_chunk"]>;
def Aten_TensorSplitOp : Aten_Views<"tensor_split.sections", "Slices whose sizes differ by at most 1",
    (ins Tensor:$self, Int:$sections, Default<Int, "0">:$dim), "sectionShapes(self, sections, dim)">;
def Aten_TensorSplitAtOp : Aten_Views<"tensor_split.indices", "The slices between the given positions",
    (ins Tensor:$self, Sizes:$indices, Default<Int, "0">:$dim), "shapesBetween(self, indices, dim)">;

multiclass Aten_Split<string stem, int dim, int leastRank> {
  defvar along = "splitDim(self, " # dim # ", " # leastRank # ")";
  defvar text = "`tensor_split` along dimension " # dim # !if(!lt(dim, leastRank), "", ", or of a vector");
  let formula = "SplitEvenly<" # dim # ">" in
  def Aten_ # NAME # Op : Aten_Views<stem # ".int", text # ", into equal slices",
      (ins Tensor:$self, Int:$sections), "equalSectionShapes(self, sections, " # along # ")">;
  let formula = "SplitAt<" # dim # ">" in
  def Aten_ # NAME # AtOp : Aten_Views<stem # ".array", text, (ins Tensor:$self, Sizes:$indices),
      "shapesBetween(self, indices, " # along # ")">;
}
defm Vsplit : Aten_Split<"vsplit", 0, 2>;
defm Hsplit : Aten_Split<"hsplit", 1, 1>;
defm Dsplit : Aten_Split<"dsplit", 2, 3>;

// --aten-functionalize knows the strides of these three, so their formulas need not be views.
def Aten_DiagonalOp : Aten_View<"diagonal", "A diagonal of two dimensions, as the last dimension",
    (ins Tensor:$self, Default<Int, "0">:$offset, Default<Int, "0">:$dim1, Default<Int, "1">:$dim2),
    [ShapeIs<"diagonalShape(self.shape(), offset, dim1, dim2)">]>;
def Aten_LinalgDiagonalOp : Aten_View<"linalg_diagonal", "`diagonal`, by default of the last two dimensions",
    (ins Tensor:$self, Default<Int, "0">:$offset, Default<Int, "-2">:$dim1, Default<Int, "-1">:$dim2),
    Aten_DiagonalOp.rules>;
def Aten_UnfoldOp : Aten_View<"unfold", "The sliding windows of a dimension",
    (ins Tensor:$self, Int:$dimension, Size:$size, Size:$step),
    [ShapeIs<"unfoldedShape(self, dimension, size, step)">]>;
def Aten_AsStridedOp : Aten_View<"as_strided", "Any view of the storage of `self`",
    (ins Tensor:$self, Sizes:$size, Sizes:$stride, Maybe<Size>:$storage_offset),
    [Rule<"expectStrides(size, stride, storage_offset)">, ShapeIs<"size">], ["prims::as_strided"]>,
    HasAliasing<"AddressesStorage">;

//===----------------------------------------------------------------------===//
// Other forms
//===----------------------------------------------------------------------===//

// A traced graph uses only the result of an op that changes a shape in place, so that is a view.
class Aten_ReshapesInPlace<string mnemonic, Aten_Op op>
    : Aten_View<mnemonic, "In-place form of `aten." # op.opName # "`", op.arguments, op.rules>;

def Aten_UnsqueezeInPlaceOp : Aten_ReshapesInPlace<"unsqueeze_", Aten_UnsqueezeOp>;
def Aten_SqueezeInPlaceOp : Aten_ReshapesInPlace<"squeeze_", Aten_SqueezeOp>;
def Aten_SqueezeDimInPlaceOp : Aten_ReshapesInPlace<"squeeze_.dim", Aten_SqueezeDimOp>;
def Aten_SqueezeDimsInPlaceOp : Aten_ReshapesInPlace<"squeeze_.dims", Aten_SqueezeDimsOp>;
def Aten_TransposeInPlaceOp : Aten_ReshapesInPlace<"transpose_", Aten_TransposeOp>;
def Aten_TInPlaceOp : Aten_ReshapesInPlace<"t_", Aten_TOp>;
def Aten_AsStridedInPlaceOp : Aten_ReshapesInPlace<"as_strided_", Aten_AsStridedOp>,
    HasAliasing<"AddressesStorageInFormula">;

def Aten_ResizeInPlaceOp : Aten_View<"resize_", "The first elements of the storage, with another shape",
    (ins Tensor:$self, Sizes:$size), [ShapeIs<"size">]>, HasAliasing<"AddressesStorageInFormula">;

// The same elements as a view, in memory of their own.
class Aten_CopyOf<string view, dag parameters, list<Rule> rules> : Aten_Op<view # "_copy", parameters, rules> {
  let summary = "A copy of the result of `aten." # view # "`";
}

class Aten_ViewCopy<Aten_Op view, string mnemonic = view.opName # "_copy">
    : Aten_Op<mnemonic, view.arguments, view.rules> {
  let summary = "A copy of the result of `aten." # view.opName # "`";
  let results = view.results;
}

def Aten_ViewCopyOp : Aten_CopyOf<"view", (ins Tensor:$self, Sizes:$size), [ShapeIs<"viewShape(self, size)">]>;
def Aten_PermuteCopyOp : Aten_CopyOf<"permute", (ins Tensor:$self, Ints:$dims), [Aten_Permuted<"dims">]>;
def Aten_ExpandCopyOp : Aten_CopyOf<"expand",
    (ins Tensor:$self, Sizes:$size, Default<Bool, "false">:$implicit), [ShapeIs<"expandShape(self, size)">]>;
def Aten_SliceCopyOp : Aten_CopyOf<"slice",
    (ins Tensor:$self, Default<Int, "0">:$dim, Maybe<Size>:$start, Maybe<Size>:$end, Default<Size, "1">:$step),
    [ShapeIs<"slicedShape(self, dim, start, end, step)">]>;
def Aten_ViewDTypeCopyOp : Aten_ViewCopy<Aten_ViewDTypeOp, "view_copy.dtype"> { let formula = "ViewDType"; }
def Aten_UnsqueezeCopyOp : Aten_ViewCopy<Aten_UnsqueezeOp>;
def Aten_SqueezeCopyOp : Aten_ViewCopy<Aten_SqueezeOp>;
def Aten_SqueezeDimCopyOp : Aten_ViewCopy<Aten_SqueezeDimOp, "squeeze_copy.dim">;
def Aten_SqueezeDimsCopyOp : Aten_ViewCopy<Aten_SqueezeDimsOp, "squeeze_copy.dims">;
def Aten_TransposeCopyOp : Aten_ViewCopy<Aten_TransposeOp>;
def Aten_TCopyOp : Aten_ViewCopy<Aten_TOp>;
def Aten_SelectCopyOp : Aten_ViewCopy<Aten_SelectOp>;
def Aten_NarrowCopyOp : Aten_ViewCopy<Aten_NarrowOp>;
def Aten_UnbindCopyOp : Aten_ViewCopy<Aten_UnbindOp>;
def Aten_SplitCopyOp : Aten_ViewCopy<Aten_SplitOp>;
def Aten_SplitWithSizesCopyOp : Aten_ViewCopy<Aten_SplitWithSizesOp>;
def Aten_DiagonalCopyOp : Aten_ViewCopy<Aten_DiagonalOp>;
def Aten_UnfoldCopyOp : Aten_ViewCopy<Aten_UnfoldOp>;
def Aten_AsStridedCopyOp : Aten_ViewCopy<Aten_AsStridedOp>, HasAliasing<"AddressesStorageInFormula">;
