// The fused layers of `torch.nn`'s transformers, and the products of a mixture of experts.

include "dialects/aten/AtenOp.td"

defvar Projections = (ins Tensor:$qkv_weight, Tensor:$qkv_bias, Tensor:$proj_weight, Tensor:$proj_bias);

def Aten_MultiHeadAttentionOp : Aten_Op<"_native_multi_head_attention",
    !con((ins Tensor:$query, Tensor:$key, Tensor:$value, Int:$embed_dim, Int:$num_head), Projections,
         (ins MaybeTensor:$mask, Default<Bool, "true">:$need_weights,
              Default<Bool, "true">:$average_attn_weights, Maybe<Int>:$mask_type)),
    [Rule<[{expectHeads({query, key, value}, embed_dim, num_head);
      Shape weights{query.size(0), num_head, query.size(1), query.size(1)};
      if (average_attn_weights)
        weights = reducedShape(weights, {1}, /*keepdim=*/false);
      result.all = {result, result.with(need_weights ? weights : Shape{0})};}]>]> {
  let summary = "`nn.MultiheadAttention` with the batch first, and its attention weights";
  let results = (outs Aten_Value:$output, Aten_Value:$weights);
}

def Aten_EncoderLayerOp : Aten_Op<"_transformer_encoder_layer_fwd",
    !con((ins Tensor:$src, Int:$embed_dim, Int:$num_heads), Projections,
         (ins Bool:$use_gelu, Bool:$norm_first, Float:$eps, Tensor:$norm_weight_1, Tensor:$norm_bias_1,
              Tensor:$norm_weight_2, Tensor:$norm_bias_2, Tensor:$ffn_weight_1, Tensor:$ffn_bias_1,
              Tensor:$ffn_weight_2, Tensor:$ffn_bias_2, MaybeTensor:$mask, Maybe<Int>:$mask_type)),
    [Rule<"expectHeads({src}, embed_dim, num_heads)">]> {
  let summary = "`nn.TransformerEncoderLayer` with the batch first";
}

def Aten_GroupedMmOp : Aten_Op<"_grouped_mm",
    (ins Tensor:$self, Tensor:$mat2, MaybeTensor:$offs, Maybe<DType>:$out_dtype),
    [ShapeIs<"groupedProductShape(self, mat2, offs)">,
     Rule<[{require(out_dtype.value_or(self.dtype()) == self.dtype(), "expects 'out_dtype' to be ",
                    self.dtype(), " like ", self)}]>]> {
  let summary = "Multiplies each group of rows, which ends at its offset, by a matrix of its own";
}

def Aten_GroupedMmFallbackOp : Aten_Op<"grouped_mm_fallback", (ins Tensor:$input, Tensor:$weight, Tensor:$offs),
    [ShapeIs<"groupedProductShape(input, weight, offs)">]> {
  let summary = "`_grouped_mm` as transformers exports it, with 0 in the rows after the last group";
  let aliases = ["transformers::grouped_mm_fallback"];
}

def : Autocast<"Lower", ["cpu"], [Aten_MultiHeadAttentionOp]>;
