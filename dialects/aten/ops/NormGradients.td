// The backward ops of the normalisation layers. Each gives all of its gradients; those that
// `output_mask` leaves out are never read, and so cost nothing.

include "dialects/aten/AtenOp.td"

// `weights` is the shape of the weight and the bias.
class Aten_NormGradientOp<string forward, dag parameters, code weights, bit hasBias = 1>
    : Aten_Op<forward # "_backward", !con((ins Tensor:$grad_out, Tensor:$input), parameters),
              [Expect<"input", "Float">, Rule<"expectBroadcastsTo(grad_out, input.shape())">,
               Rule<"Meta each{" # weights # ", (weight ? weight : input).dtype(), result.device}">,
               Rule<"give(result, {input.meta(), each" # !if(hasBias, ", each", "") # "})">]> {
  let summary = "The gradients of the input and the parameters of `" # forward # "`";
  let results = !con((outs Aten_Value:$grad_input, Aten_Value:$grad_weight), !if(hasBias, (outs Aten_Value:$grad_bias), (outs)));
}

def Aten_LayerNormBackwardOp : Aten_NormGradientOp<"native_layer_norm",
    (ins Sizes:$normalized_shape, Tensor:$mean, Tensor:$rstd, MaybeTensor:$weight, MaybeTensor:$bias, Bools:$output_mask),
    "normalized_shape">;
def Aten_RmsNormBackwardOp : Aten_NormGradientOp<"_fused_rms_norm",
    (ins Sizes:$normalized_shape, Tensor:$rstd, MaybeTensor:$weight, Bools:$output_mask), "normalized_shape", 0>;
def Aten_GroupNormBackwardOp : Aten_NormGradientOp<"native_group_norm",
    (ins Tensor:$mean, Tensor:$rstd, MaybeTensor:$weight, Size:$N, Size:$C, Size:$HxW, Size:$group, Bools:$output_mask),
    "Shape{C}">;

defvar Statistics = (ins MaybeTensor:$weight, MaybeTensor:$running_mean, MaybeTensor:$running_var, MaybeTensor:$save_mean);

def Aten_NativeBatchNormBackwardOp : Aten_NormGradientOp<"native_batch_norm",
    !con(Statistics, (ins MaybeTensor:$save_invstd, Bool:$train, Float:$eps, Bools:$output_mask)), "Shape{input.size(1)}">;
def Aten_BatchNormBackwardOp : Aten_NormGradientOp<"batch_norm",
    !con(Statistics, (ins MaybeTensor:$save_var, Bool:$update, Float:$eps, Bools:$output_mask, Tensor:$reserve)),
    "Shape{input.size(1)}">;

def Aten_WeightNormBackwardOp : Aten_Op<"_weight_norm_interface_backward",
    (ins Tensor:$grad_w, Tensor:$saved_v, Tensor:$saved_g, Tensor:$saved_norms, Int:$dim),
    [Expect<"grad_w", "Float">, Rule<"give(result, {saved_v.meta(), saved_g.meta()})">]> {
  let summary = "The gradients of the `v` and the `g` of `_weight_norm_interface`";
  let results = (outs Aten_Value:$grad_v, Aten_Value:$grad_g);
}
