// Ops that join, repeat, pad and rearrange tensors. No position depends on data.

include "dialects/aten/AtenOp.td"

class Aten_Arrangement<string mnemonic, string text, dag parameters, list<Rule> rules,
                       list<string> names = []> : Aten_Op<mnemonic, parameters, rules> {
  let summary = text;
  let aliases = names;
}

//===----------------------------------------------------------------------===//
// Joining and repeating
//===----------------------------------------------------------------------===//

class Aten_Joined<code shape> : Rule<"result.shape = " # shape # "; result.dtype = joinedDType(tensors)">;

def Aten_CatOp : Aten_Arrangement<"cat", "Joins tensors along a dimension",
    (ins Tensors:$tensors, Default<Int, "0">:$dim), [Aten_Joined<"joinedShape(shapesOf(tensors), dim)">],
    ["concat", "concatenate", "prims::cat"]>;
def Aten_StackOp : Aten_Arrangement<"stack", "Joins tensors along a new dimension",
    (ins Tensors:$tensors, Default<Int, "0">:$dim), [Aten_Joined<"stackedShape(tensors, dim)">]>;
def Aten_HstackOp : Aten_Arrangement<"hstack", "Joins vectors, or others along dimension 1",
    (ins Tensors:$tensors),
    [Aten_Joined<"joinedShape(shapesOf(tensors, 1), !tensors.empty() && tensors[0].rank() > 1)">]>;
def Aten_VstackOp : Aten_Arrangement<"vstack", "Joins rows", (ins Tensors:$tensors),
    [Aten_Joined<"joinedShape(shapesOf(tensors, 2), 0)">], ["row_stack"]>;
def Aten_DstackOp : Aten_Arrangement<"dstack", "Joins along dimension 2", (ins Tensors:$tensors),
    [Aten_Joined<"joinedShape(shapesOf(tensors, 3), 2)">]>;
def Aten_ColumnStackOp : Aten_Arrangement<"column_stack", "`hstack`, with vectors as columns",
    (ins Tensors:$tensors), [Aten_Joined<"joinedShape(columnShapes(tensors), 1)">]>;
def Aten_BlockDiagOp : Aten_Arrangement<"block_diag", "Matrices, rows or numbers along a diagonal, and 0 elsewhere",
    (ins Tensors:$tensors), [Rule<"inferBlocks(result, tensors)">]>;
def Aten_PadSequenceOp : Aten_Arrangement<"pad_sequence", "Stacks sequences, padded to the length of the longest",
    (ins Tensors:$sequences, Default<Bool, "false">:$batch_first, Default<Float, "0">:$padding_value,
         Default<String, [{"right"}]>:$padding_side),
    [ShapeIs<"withNewDim(longestShape(sequences), !batch_first, std::ssize(sequences))">, Fits<["padding_value"]>,
     Rule<[{require(padding_side == "left" || padding_side == "right",
                    "expects 'padding_side' to be 'left' or 'right', but it is '", padding_side, "'")}]>]>;

def Aten_ChunkCatOp : Aten_Arrangement<"_chunk_cat",
    "Pads each tensor to `num_chunks` equal chunks along `dim`, flattens the chunks and joins them",
    (ins Tensors:$tensors, Int:$dim, Int:$num_chunks), [Rule<"inferChunks(result, tensors, dim, num_chunks)">]>;
def Aten_CartesianProdOp : Aten_Arrangement<"cartesian_prod", "A row for each choice of one element from each vector",
    (ins Tensors:$tensors),
    [Rule<[{SymInt rows = numel(gridShape(tensors, "ij"));
       result.shape = tensors.size() == 1 ? Shape{rows} : Shape{rows, std::ssize(tensors)}; }]>]>;
def Aten_CombinationsOp : Aten_Arrangement<"combinations", "A row for each choice of `r` elements of a vector",
    (ins Tensor:$self, Default<Int, "2">:$r, Default<Bool, "false">:$with_replacement),
    [ShapeIs<"combinationsShape(self, r, with_replacement)">]>;

def Aten_RepeatOp : Aten_Arrangement<"repeat", "Repeats each dimension as a whole",
    (ins Tensor:$self, Sizes:$repeats),
    [Rule<"expectRank(self, 0, std::ssize(repeats))">, ShapeIs<"tiledShape(self, repeats)">]>;
def Aten_TileOp : Aten_Arrangement<"tile", "`repeat`, of the last dimensions",
    (ins Tensor:$self, Sizes:$dims), [ShapeIs<"tiledShape(self, dims)">]>;
def Aten_RepeatEachOp : Aten_Arrangement<"repeat_interleave.self_int", "Repeats each element",
    (ins Tensor:$self, Size:$repeats, Maybe<Int>:$dim, Maybe<Size>:$output_size),
    [ShapeIs<"repeatedShape(self, repeats, dim, output_size)">]>;

def Aten_DiffOp : Aten_Arrangement<"diff", "The differences between neighbours, taken `n` times",
    (ins Tensor:$self, Default<Int, "1">:$n, Default<Int, "-1">:$dim, MaybeTensor:$prepend,
         MaybeTensor:$append), [Rule<"inferDiff(result, self, n, dim, prepend, append)">]>;

//===----------------------------------------------------------------------===//
// Rearranging
//===----------------------------------------------------------------------===//

def Aten_FlipOp : Aten_Arrangement<"flip", "Reverses dimensions", (ins Tensor:$self, Ints:$dims),
    [Rule<"wrapDims(dims, self.rank())">], ["prims::rev"]>;
def Aten_FlipudOp : Aten_Arrangement<"flipud", "Reverses dimension 0", (ins Tensor:$self),
    [Rule<"expectRank(self, 1, Range::infinity)">]>;
def Aten_FliplrOp : Aten_Arrangement<"fliplr", "Reverses dimension 1", (ins Tensor:$self),
    [Rule<"expectRank(self, 2, Range::infinity)">]>;
def Aten_RollOp : Aten_Arrangement<"roll", "Rotates dimensions, or all elements as one vector",
    (ins Tensor:$self, Sizes:$shifts, Default<Ints, "Dims()">:$dims),
    [Rule<"expectShifts(self, shifts, dims)">]>;
def Aten_Rot90Op : Aten_Arrangement<"rot90", "Turns a plane by `k` right angles",
    (ins Tensor:$self, Default<Int, "1">:$k, Default<Ints, "Dims({0, 1})">:$dims),
    [ShapeIs<"turnedShape(self, k, dims)">]>;

def Aten_PixelShuffleOp : Aten_Arrangement<"pixel_shuffle", "Spreads channels over blocks of pixels",
    (ins Tensor:$self, Int:$upscale_factor), [ShapeIs<"shuffledShape(self, upscale_factor)">]>;
def Aten_PixelUnshuffleOp : Aten_Arrangement<"pixel_unshuffle", "The reverse of `pixel_shuffle`",
    (ins Tensor:$self, Int:$downscale_factor), [ShapeIs<"unshuffledShape(self, downscale_factor)">]>;
def Aten_ChannelShuffleOp : Aten_Arrangement<"channel_shuffle", "Interleaves groups of channels",
    (ins Tensor:$self, Size:$groups),
    [Rule<"expectRank(self, 3, Range::infinity); unflattenedShape(self, 1, {groups, -1})">]>;

//===----------------------------------------------------------------------===//
// Padding
//===----------------------------------------------------------------------===//

def Aten_PadOp : Aten_Arrangement<"pad", "Pads by 'constant', 'reflect', 'replicate' or 'circular'",
    (ins Tensor:$self, Sizes:$pad, Default<String, [{"constant"}]>:$mode, Maybe<Float>:$value),
    [ShapeIs<"paddedShape(self, pad, mode)">,
     Rule<[{require(mode == "constant" || value.value_or(0) == 0, "takes no value in mode '", mode, "'")}]>]>;
def Aten_ConstantPadNdOp : Aten_Arrangement<"constant_pad_nd", "Pads the last dimensions with a value",
    (ins Tensor:$self, Sizes:$pad, MaybeTensorOrScalar:$value),
    [ShapeIs<[{paddedShape(self, pad, "constant")}]>, Rule<[{expectRank(value, 0);
      // Eager reads the value only if some side grows.
      if (llvm::any_of(pad, [](const SymInt &width) { return gt(width, 0).isTrue(); }))
        expectFits(value, result.dtype)}]>]>;

class Aten_EdgePadOp<string stem, string mode, int count> : Aten_Arrangement<stem # "_pad" # count # "d",
    "`pad` of " # count # " dimensions in mode '" # mode # "'", (ins Tensor:$self, Sizes:$padding),
    [Rule<"require(padding.size() == 2 * " # count # [{, "expects two paddings for each dimension")}]>,
     ShapeIs<"paddedShape(self, padding, \"" # mode # "\")">]>;

foreach count = 1...3 in {
  def Aten_ReflectionPad # count # dOp : Aten_EdgePadOp<"reflection", "reflect", count>;
  def Aten_ReplicationPad # count # dOp : Aten_EdgePadOp<"replication", "replicate", count>;
}

//===----------------------------------------------------------------------===//
// Diagonals and other parts
//===----------------------------------------------------------------------===//

class Aten_TriangleOp<string mnemonic, string text> : Aten_Arrangement<mnemonic, text,
    (ins Tensor:$self, Default<Size, "0">:$diagonal), [Rule<"expectRank(self, 2, Range::infinity)">]>;

def Aten_TrilOp : Aten_TriangleOp<"tril", "Zeroes what lies above a diagonal">;
def Aten_TriuOp : Aten_TriangleOp<"triu", "Zeroes what lies below a diagonal">;

def Aten_FillDiagonalOp : Aten_Arrangement<"fill_diagonal",
    "One value where all indices are equal; with `wrap`, again and again down a tall matrix",
    (ins Tensor:$self, TensorOrScalar:$fill_value, Default<Bool, "false">:$wrap),
    [Rule<"expectRank(self, 2, Range::infinity); expectFillValue(fill_value, result)">,
     Rule<"if (self.rank() > 2) expectShape(self, Shape(self.rank(), self.size(0)))">]>;

foreach op = [Aten_TrilOp, Aten_TriuOp, Aten_FillDiagonalOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

def Aten_DiagEmbedOp : Aten_Arrangement<"diag_embed", "Matrices with the last dimension as a diagonal",
    (ins Tensor:$self, Default<Int, "0">:$offset, Default<Int, "-2">:$dim1, Default<Int, "-1">:$dim2),
    [ShapeIs<"embeddedShape(self, offset, dim1, dim2)">]>;
def Aten_DiagflatOp : Aten_Arrangement<"diagflat", "`diag_embed` of all elements as a vector",
    (ins Tensor:$self, Default<Int, "0">:$offset), [ShapeIs<"Shape(2, self.numel() + max(offset, -SymInt(offset)))">]>;
def Aten_DiagOp : Aten_Arrangement<"diag", "`diag_embed` of a vector, or `diagonal` of a matrix",
    (ins Tensor:$self, Default<Int, "0">:$diagonal),
    [Rule<"expectRank(self, 1, 2)">,
     ShapeIs<"self.rank() == 1 ? embeddedShape(self, diagonal, 0, 1) : diagonalShape(self.shape(), diagonal, 0, 1)">]>;

// `part` is the shape of the view that `src` replaces.
class Aten_PartScatterOp<string view, dag parameters, code part> : Aten_Arrangement<view # "_scatter",
    "`self`, with `src` in place of its `" # view # "`", !con((ins Tensor:$self, Tensor:$src), parameters),
    [Rule<"expectShape(src, " # part # ")">]>;

def Aten_SliceScatterOp : Aten_PartScatterOp<"slice",
    (ins Default<Int, "0">:$dim, Maybe<Size>:$start, Maybe<Size>:$end, Default<Size, "1">:$step),
    "slicedShape(self, dim, start, end, step)">, HasAliasing<"KeepsLayout">;
def Aten_SelectScatterOp : Aten_PartScatterOp<"select", (ins Int:$dim, Size:$index),
    "selectedShape(self, dim, index)">, HasAliasing<"KeepsLayout">;
def Aten_DiagonalScatterOp : Aten_PartScatterOp<"diagonal",
    (ins Default<Int, "0">:$offset, Default<Int, "0">:$dim1, Default<Int, "1">:$dim2),
    "diagonalShape(self.shape(), offset, dim1, dim2)">, HasAliasing<"KeepsLayout">;
def Aten_AsStridedScatterOp : Aten_PartScatterOp<"as_strided",
    (ins Sizes:$size, Sizes:$stride, Maybe<Size>:$storage_offset),
    "(expectStrides(size, stride, storage_offset), size)">, HasAliasing<"AddressesStorage">;

def : Autocast<"Float32", ["cpu"], [Aten_ReflectionPad1dOp, Aten_ReflectionPad2dOp,
    Aten_ReplicationPad1dOp, Aten_ReplicationPad2dOp, Aten_ReplicationPad3dOp]>;
def : Autocast<"Promote", ["cpu"], [Aten_CatOp, Aten_StackOp]>;
def : Autocast<"AsRecorded", ["cpu"], [Aten_PadOp]>;
