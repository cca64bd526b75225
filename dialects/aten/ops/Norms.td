// The normalisation layers.

include "dialects/aten/AtenOp.td"

defvar Epsilon = Default<Float, "1e-5">;
defvar Cudnn = Default<Bool, "true">;
defvar WithStatistics = (outs Aten_Value:$output, Aten_Value:$mean, Aten_Value:$rstd);

def Aten_LayerNormOp : Aten_Op<"layer_norm",
    (ins Tensor:$input, Sizes:$normalized_shape, MaybeTensor:$weight, MaybeTensor:$bias, Epsilon:$eps,
         Cudnn:$cudnn_enable),
    [Rule<"layerStatistics(input, normalized_shape, {weight, bias})">]> {
  let summary = "Standardises the last dimensions, then scales and shifts each element";
}

def Aten_NativeLayerNormOp : Aten_Op<"native_layer_norm",
    (ins Tensor:$input, Sizes:$normalized_shape, MaybeTensor:$weight, MaybeTensor:$bias, Float:$eps),
    [Rule<"addStatistics(result, layerStatistics(input, normalized_shape, {weight, bias}))">]> {
  let summary = "`layer_norm`, with the mean and the reciprocal of the standard deviation";
  let results = WithStatistics;
}

def Aten_RmsNormOp : Aten_Op<"rms_norm",
    (ins Tensor:$input, Sizes:$normalized_shape, MaybeTensor:$weight, Maybe<Float>:$eps),
    [Expect<"input", "Inexact">, Rule<"normalizedDims(input, normalized_shape, {weight})">]> {
  let summary = "Divides the last dimensions by their root mean square, then scales each element";
}

def Aten_FusedRmsNormOp : Aten_Op<"_fused_rms_norm", Aten_RmsNormOp.arguments, Aten_RmsNormOp.rules #
    [Rule<[{result.all = {result, {reducedShape(input.shape(), normalizedDims(input, normalized_shape), /*keepdim=*/true),
                                   opmathDType(input.dtype()), result.device}}}]>]> {
  let summary = "`rms_norm`, with the reciprocal of the root mean square";
  let results = (outs Aten_Value:$output, Aten_Value:$rstd);
}

def Aten_GroupNormOp : Aten_Op<"group_norm",
    (ins Tensor:$input, Size:$num_groups, MaybeTensor:$weight, MaybeTensor:$bias, Epsilon:$eps,
         Cudnn:$cudnn_enabled),
    [Rule<"groupStatistics(input, num_groups, {weight, bias})">]> {
  let summary = "Standardises each group of channels of each sample, then scales and shifts each channel";
}

def Aten_NativeGroupNormOp : Aten_Op<"native_group_norm",
    (ins Tensor:$input, MaybeTensor:$weight, MaybeTensor:$bias, Size:$N, Size:$C, Size:$HxW, Size:$group,
         Float:$eps),
    [Rule<[{addStatistics(result, groupStatistics(input, group, {weight, bias}));
      require(both(sameShape({input.size(0), input.size(1)}, {N, C}), eq(input.numel(), N * C * HxW)),
              "cannot view shape ", input.shape(), " as ", Shape{N, C, HxW})}]>]> {
  let summary = "`group_norm`, with the mean and the reciprocal of the standard deviation";
  let results = WithStatistics;
}

defvar PerChannel = (ins Tensor:$input, MaybeTensor:$weight, MaybeTensor:$bias,
                         MaybeTensor:$running_mean, MaybeTensor:$running_var);
class ChannelStatistics<string usesInput> {
  string call = "channelStatistics(input, weight, bias, running_mean, running_var, " # usesInput # ")";
}

def Aten_BatchNormOp : Aten_Op<"batch_norm",
    !con(PerChannel, (ins Bool:$training, Float:$momentum, Float:$eps, Cudnn:$cudnn_enabled)),
    [Rule<"if (input.numel() != 0) " # ChannelStatistics<"training">.call>]> {
  let summary = "Standardises, scales and shifts each channel";
}

def Aten_NativeBatchNormOp : Aten_Op<"native_batch_norm",
    !con(PerChannel, (ins Default<Bool, "false">:$training, Float:$momentum, Float:$eps)),
    [Rule<"addStatistics(result, " # ChannelStatistics<"training">.call # ")">]> {
  let summary = "`batch_norm`, with the batch's statistics, which are empty outside training";
  let aliases = ["_native_batch_norm_legit", "_native_batch_norm_legit_no_training"];
  let results = WithStatistics;
}

defvar Moving = !con(PerChannel, (ins Default<Bool, "true">:$training, Float:$momentum, Float:$eps));
class GivesStatistics<string usesInput, string others>
    : Rule<"addStatistics(result, " # ChannelStatistics<usesInput>.call # "); " #
           "result.all.insert(result.all.end(), {" # others # "})">;
def HasRunningStatistics : Rule<[{require(running_mean && running_var, "expects running statistics")}]>;
defvar Reserve = "Meta{{0}, DType::U8, result.device}";
defvar Running = "running_mean.meta(), running_var.meta()";

let results = (outs Variadic<Aten_Value>:$result) in {
def Aten_BatchNormFunctionalOp : Aten_Op<"_native_batch_norm_legit_functional", Moving,
    [HasRunningStatistics, GivesStatistics<"training", Running>]> {
  let summary = "`native_batch_norm`, and the running statistics as it would leave them";
}
def Aten_BatchNormUpdateFunctionalOp : Aten_Op<"_batch_norm_with_update_functional", Moving,
    [HasRunningStatistics, GivesStatistics<"training", !strconcat(Reserve, ", ", Running)>]> {
  let summary = "`_batch_norm_with_update`, and the running statistics as it would leave them";
}
def Aten_BatchNormWithUpdateOp : Aten_Op<"_batch_norm_with_update", Moving, [GivesStatistics<"training", Reserve>]> {
  let summary = "`native_batch_norm` in training, and an empty workspace";
}
def Aten_BatchNormNoUpdateOp : Aten_Op<"_batch_norm_no_update",
    !con(PerChannel, (ins Float:$momentum, Float:$eps)), [GivesStatistics<"false", Reserve>]> {
  let summary = "`native_batch_norm` outside training, and an empty workspace";
}
}

def Aten_PrimRunningStatisticsOp : Aten_Op<"prim_running_statistics",
    (ins Tensor:$input, Tensor:$running_mean, Tensor:$running_var, Float:$momentum, Bool:$per_sample),
    [Rule<"channelStatistics(input, {}, {}, running_mean, running_var, true)">, Rule<!strconcat("give(result, {", Running, "})")>]> {
  let summary = "The running statistics after a step of `batch_norm`, or with `per_sample` of `instance_norm`";
  let results = (outs Aten_Value:$mean, Aten_Value:$variance);
}

def Aten_InstanceNormOp : Aten_Op<"instance_norm",
    !con(PerChannel, (ins Bool:$use_input_stats, Float:$momentum, Float:$eps, Cudnn:$cudnn_enabled)),
    [Rule<ChannelStatistics<"use_input_stats">.call>]> {
  let summary = "Standardises each channel of each sample, then scales and shifts each channel";
}

class Aten_WeightNormLikeOp<string mnemonic, list<Rule> more = []>
    : Aten_Op<mnemonic, (ins Tensor:$v, Tensor:$g, Default<Int, "0">:$dim),
              [Expect<"v", "Float">, SameDType<["v", "g"]>,
               Rule<"expectBroadcastsTo(g, reducedShape(v.shape(), weightNormDims(v, dim), /*keepdim=*/true))">] # more>;

def Aten_WeightNormOp : Aten_WeightNormLikeOp<"_weight_norm"> {
  let summary = "Scales each slice of `v` along `dim` to the length `g`";
}

def Aten_WeightNormInterfaceOp : Aten_WeightNormLikeOp<"_weight_norm_interface",
    [Rule<"result.all = {result, {g.shape(), opmathDType(g.dtype()), result.device}}">]> {
  let summary = "`_weight_norm`, with the lengths of the slices of `v`";
  let results = (outs Aten_Value:$output, Aten_Value:$norms);
}

def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_GroupNormOp, Aten_LayerNormOp,
    Aten_NativeLayerNormOp]>;
def : Autocast<"Float32", ["cuda", "xpu"], [Aten_RmsNormOp]>;
def : Autocast<"Float32", ["mps"], [Aten_BatchNormOp]>;
