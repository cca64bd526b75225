// Sums, means and maxima of groups of embeddings.

include "dialects/aten/AtenOp.td"

defvar Flag = Default<Bool, "false">;

// The results after the first serve the gradient.
class Aten_BagOp<string mnemonic, Aten_Attribute paddingIndex, string skipsRows, bit forwardOnly,
                 list<Rule> more = []>
    : Aten_Op<mnemonic,
          (ins Tensor:$weight, Tensor:$indices, Tensor:$offsets, Flag:$scale_grad_by_freq,
               Default<Int, "0">:$mode, Flag:$sparse, MaybeTensor:$per_sample_weights,
               Flag:$include_last_offset, paddingIndex:$padding_idx),
          [Rule<"inferBags(result, weight, indices, offsets, mode, per_sample_weights, include_last_offset, " #
                skipsRows # ", " # forwardOnly # ")">] # more> {
  let summary = "Pools the rows of `weight` that each bag of `indices` names; `offsets` start the bags";
  let results = (outs Aten_Value:$output, Aten_Value:$offset2bag, Aten_Value:$bag_size, Aten_Value:$max_indices);
}

def Aten_EmbeddingBagOp : Aten_BagOp<"embedding_bag", Maybe<Int>, "padding_idx.has_value()", true,
    [Rule<[{if (padding_idx)
      require(both(ge(*padding_idx, -weight.size(0)), lt(*padding_idx, weight.size(0))),
              "expects 'padding_idx' to name one of ", weight.size(0), " rows, but it is ", *padding_idx)}]>]>;

let formula = "EmbeddingBagKernel" in {
def Aten_EmbeddingBagKernelOp : Aten_BagOp<"_embedding_bag", Default<Int, "-1">, "padding_idx >= 0", false>;
def Aten_EmbeddingBagForwardOp : Aten_BagOp<"_embedding_bag_forward_only", Default<Int, "-1">, "padding_idx >= 0", true>;
}

def Aten_EmbeddingRenormOp : Aten_Op<"embedding_renorm",
    (ins Tensor:$self, Tensor:$indices, Float:$max_norm, Float:$norm_type),
    [Expect<"self", "Float">, Rule<"expectRank(self, 2)">, Expect<"indices", "Index">]> {
  let summary = "Shortens to `max_norm` the longer of the rows that `indices` name";
}
def Aten_EmbeddingRenormInPlaceOp : Aten_InPlaceOp<Aten_EmbeddingRenormOp>;

def Aten_EmbeddingBagBackwardOp : Aten_Op<"_embedding_bag_backward",
    (ins Tensor:$grad, Tensor:$indices, Tensor:$offsets, Tensor:$offset2bag, Tensor:$bag_size,
         Tensor:$maximum_indices, Size:$num_weights, Bool:$scale_grad_by_freq, Int:$mode, Bool:$sparse,
         MaybeTensor:$per_sample_weights, Default<Int, "-1">:$padding_idx),
    [Expect<"grad", "Float">, Rule<"expectRank(grad, 2); expectRank(indices, 1); expectRank(offsets, 1)">,
     ShapeIs<"{num_weights, grad.size(1)}">]> {
  let summary = "The gradient of the `weight` of `_embedding_bag`";
}

def Aten_SampleWeightsBackwardOp : Aten_Op<"_embedding_bag_per_sample_weights_backward",
    (ins Tensor:$grad, Tensor:$weight, Tensor:$indices, Tensor:$offsets, Tensor:$offset2bag, Int:$mode,
         Default<Int, "-1">:$padding_idx),
    [Expect<"grad", "Float">, Rule<"expectRank(grad, 2); expectRank(indices, 1); expectRank(offsets, 1)">,
     ShapeIs<"indices.shape()">]> {
  let summary = "The gradient of the `per_sample_weights` of `_embedding_bag`";
}

def Aten_SegmentReduceOp : Aten_Op<"segment_reduce",
    (ins Tensor:$data, String:$reduce, MaybeTensor:$lengths, MaybeTensor:$offsets, Default<Int, "0">:$axis,
         Flag:$unsafe, Maybe<Scalar>:$initial),
    [Expect<"data", "Float">, ShapeIs<"segmentsShape(data, reduce, lengths, offsets, axis)">]> {
  let summary = "Reduces each run along `axis` that `lengths` or `offsets` mark out";
}
