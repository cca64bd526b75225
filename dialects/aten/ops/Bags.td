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
