// The backward ops of views, indexing, padding, pooling and resampling.

include "dialects/aten/AtenOp.td"

class Aten_GradientOp<string mnemonic, string forward, dag parameters, list<Rule> rules = []>
    : Aten_Op<mnemonic, !con((ins Tensor:$grad_output), parameters), [Expect<"grad_output", "Inexact">] # rules> {
  let summary = "The gradient of `" # forward # "`";
}

// For an op whose first operand is `self`.
class Aten_SelfGradientOp<string forward, string name, dag parameters = (ins)>
    : Aten_GradientOp<forward # "_backward", forward, !con((ins Tensor:$self), parameters),
                      [SameDType<["grad_output", "self"]>, ShapeIs<"self.shape()">]> {
  let formula = name;
}

foreach count = 2...3 in {
defvar of = "<" # count # ">";

def Aten_MaxPool # count # dBackwardOp : Aten_SelfGradientOp<"max_pool" # count # "d_with_indices", "MaxPoolBackward" # of,
    (ins Maybe<Sizes>:$kernel_size, Maybe<Sizes>:$stride, Maybe<Sizes>:$padding, Maybe<Sizes>:$dilation,
         Maybe<Bool>:$ceil_mode, Maybe<Sizes>:$output_size, Tensor:$indices)> {
  let aliases = ["adaptive_max_pool" # count # "d_backward", "fractional_max_pool" # count # "d_backward"];
}
def Aten_AvgPool # count # dBackwardOp : Aten_SelfGradientOp<"avg_pool" # count # "d", "AvgPoolBackward" # of,
    (ins Sizes:$kernel_size, Sizes:$stride, Sizes:$padding, Bool:$ceil_mode, Bool:$count_include_pad,
         Maybe<Int>:$divisor_override)>;
def Aten_AdaptiveAvgPool # count # dBackwardOp
    : Aten_SelfGradientOp<"_adaptive_avg_pool" # count # "d", "AdaptiveAvgPoolBackward" # of>;
}

def Aten_ReplicationPadBackwardOp
    : Aten_SelfGradientOp<"replication_pad1d", "ReplicationPadBackward", (ins Sizes:$padding)> {
  let aliases = ["replication_pad2d_backward", "replication_pad3d_backward"];
}

def Aten_ReflectionPadBackwardOp
    : Aten_SelfGradientOp<"reflection_pad1d", "ReflectionPadBackward", (ins Sizes:$padding)> {
  let aliases = ["reflection_pad2d_backward", "reflection_pad3d_backward"];
}

class Aten_ViewGradientOp<string view, dag parameters>
    : Aten_Op<view # "_backward", !con((ins Tensor:$grad_output, Sizes:$input_sizes), parameters),
              [ShapeIs<"input_sizes">]> {
  let summary = "The gradient of `" # view # "`";
}

def Aten_SelectBackwardOp : Aten_ViewGradientOp<"select", (ins Int:$dim, Size:$index)>;
def Aten_SliceBackwardOp : Aten_ViewGradientOp<"slice", (ins Int:$dim, Size:$start, Size:$end, Size:$step)>;
def Aten_DiagonalBackwardOp : Aten_ViewGradientOp<"diagonal", (ins Int:$offset, Int:$dim1, Int:$dim2)>;
def Aten_UnfoldBackwardOp : Aten_ViewGradientOp<"unfold", (ins Int:$dim, Size:$size, Size:$step)>;

def Aten_EmbeddingBackwardOp : Aten_GradientOp<"embedding_dense_backward", "embedding",
    (ins Tensor:$indices, Size:$num_weights, Size:$padding_idx, Bool:$scale_grad_by_freq),
    [Expect<"indices", "Index">, Rule<"expectRank(grad_output, indices.rank() + 1)">,
     ShapeIs<"{num_weights, grad_output.size(-1)}">]>;

class Aten_UpsampleGradientOp<string forward, int count, string filter>
    : Aten_GradientOp<forward # "_backward", forward,
          (ins Sizes:$output_size, Sizes:$input_size, Default<Bool, "false">:$align_corners, Maybe<Float>:$scales,
               Maybe<Float>:$scales_d, Maybe<Float>:$scales_h, Maybe<Float>:$scales_w),
          [Rule<"expectRank(grad_output, " # !add(count, 2) # ")">, ShapeIs<"input_size">]> {
  let formula = "UpsampleBackward<" # filter # ">";
}

foreach count = 1...3 in {
def Aten_UpsampleNearest # count # dBackwardOp
    : Aten_UpsampleGradientOp<"upsample_nearest" # count # "d", count, "Nearest">;
def Aten_UpsampleNearestExact # count # dBackwardOp
    : Aten_UpsampleGradientOp<"_upsample_nearest_exact" # count # "d", count, "NearestExact">;
}
def Aten_UpsampleLinear1dBackwardOp : Aten_UpsampleGradientOp<"upsample_linear1d", 1, "Linear">;
def Aten_UpsampleBilinear2dBackwardOp : Aten_UpsampleGradientOp<"upsample_bilinear2d", 2, "Linear">;
def Aten_UpsampleTrilinear3dBackwardOp : Aten_UpsampleGradientOp<"upsample_trilinear3d", 3, "Linear">;
def Aten_UpsampleBicubic2dBackwardOp : Aten_UpsampleGradientOp<"upsample_bicubic2d", 2, "Cubic">;
def Aten_UpsampleBilinear2dAaBackwardOp : Aten_UpsampleGradientOp<"_upsample_bilinear2d_aa", 2, "AntialiasedLinear">;
def Aten_UpsampleBicubic2dAaBackwardOp : Aten_UpsampleGradientOp<"_upsample_bicubic2d_aa", 2, "AntialiasedCubic">;

def Aten_GridSamplerBackwardOp : Aten_GradientOp<"grid_sampler_2d_backward", "grid_sampler",
    (ins Tensor:$input, Tensor:$grid, Int:$interpolation_mode, Int:$padding_mode, Bool:$align_corners,
         Bools:$output_mask),
    [SameDType<["grad_output", "input", "grid"]>, Rule<"result.all = {input.meta(), grid.meta()}">]> {
  let aliases = ["grid_sampler_3d_backward"];
  let results = (outs Aten_Value:$grad_input, Aten_Value:$grad_grid);
}
