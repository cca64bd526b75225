// The backward ops of the activations.

include "dialects/aten/AtenOp.td"

// `point` is the activation's operand or its result.
class Aten_SlopeOp<string forward, dag parameters = (ins Tensor:$self), string point = "self">
    : Aten_PointwiseOp<forward # "_backward", !con((ins Tensor:$grad_output), parameters), ["grad_output", point]> {
  let summary = "The gradient of `" # forward # "`";
}

def Aten_SigmoidBackwardOp : Aten_SlopeOp<"sigmoid", (ins Tensor:$output), "output">;
def Aten_TanhBackwardOp : Aten_SlopeOp<"tanh", (ins Tensor:$output), "output">;
def Aten_ThresholdBackwardOp : Aten_SlopeOp<"threshold", (ins Tensor:$self, Scalar:$threshold)>;
def Aten_SiluBackwardOp : Aten_SlopeOp<"silu">;
def Aten_MishBackwardOp : Aten_SlopeOp<"mish">;
def Aten_HardsigmoidBackwardOp : Aten_SlopeOp<"hardsigmoid">;
def Aten_HardswishBackwardOp : Aten_SlopeOp<"hardswish">;
def Aten_HardtanhBackwardOp : Aten_SlopeOp<"hardtanh", (ins Tensor:$self, Scalar:$min_val, Scalar:$max_val)>;
def Aten_ShrinkBackwardOp : Aten_SlopeOp<"hardshrink", (ins Tensor:$self, Scalar:$lambd)> {
  let aliases = ["softshrink_backward"];
}
def Aten_GeluBackwardOp : Aten_SlopeOp<"gelu", (ins Tensor:$self, Default<String, [{"none"}]>:$approximate)>;
def Aten_LeakyReluBackwardOp : Aten_SlopeOp<"leaky_relu", (ins Tensor:$self, Scalar:$negative_slope, Bool:$self_is_result)>;
def Aten_RreluBackwardOp : Aten_SlopeOp<"rrelu_with_noise",
    (ins Tensor:$self, Tensor:$noise, Float:$lower, Float:$upper, Bool:$training, Bool:$self_is_result)>;
def Aten_EluBackwardOp : Aten_SlopeOp<"elu",
    (ins Scalar:$alpha, Scalar:$scale, Scalar:$input_scale, Bool:$is_result, Tensor:$self_or_result), "self_or_result">;
def Aten_SoftplusBackwardOp : Aten_SlopeOp<"softplus", (ins Tensor:$self, Scalar:$beta, Scalar:$threshold)>;
def Aten_LogitBackwardOp : Aten_SlopeOp<"logit", (ins Tensor:$self, Maybe<Float>:$eps)>;

def Aten_DropoutBackwardOp : Aten_Op<"native_dropout_backward", (ins Tensor:$grad_output, Tensor:$mask, Float:$scale),
    [Broadcast<["grad_output", "mask"]>, Promote<["grad_output", "mask"], IntToFloat>]> {
  let summary = "The gradient of `native_dropout`";
  let isPointwise = 1;
}

class Aten_ShapedSlopeOp<string mnemonic, string forward, dag parameters, list<Rule> rules>
    : Aten_Op<mnemonic, !con((ins Tensor:$grad_output), parameters), [Expect<"grad_output", "Float">] # rules> {
  let summary = "The gradient of `" # forward # "`";
}

// On a GPU, `buffer` is empty.
def Aten_LogSigmoidBackwardOp : Aten_ShapedSlopeOp<"log_sigmoid_backward", "log_sigmoid_forward",
    (ins Tensor:$self, Tensor:$buffer), [Broadcast<["grad_output", "self"]>]>;
def Aten_GluBackwardOp : Aten_ShapedSlopeOp<"glu_backward", "glu", (ins Tensor:$self, Int:$dim), [ShapeIs<"self.shape()">]>;

let results = (outs Aten_Value:$grad_self, Aten_Value:$grad_weight) in
def Aten_PreluBackwardOp : Aten_ShapedSlopeOp<"_prelu_kernel_backward", "_prelu_kernel",
    (ins Tensor:$self, Tensor:$weight), [Broadcast<["grad_output", "self", "weight"]>]>;

class Aten_SoftmaxSlopeOp<string forward> : Aten_ShapedSlopeOp<forward # "_backward_data", forward,
    (ins Tensor:$output, Int:$dim, DType:$input_dtype),
    [Broadcast<["grad_output", "output"]>, Rule<"wrapDim(dim, output.rank())">, DTypeIs<"input_dtype">]>;

def Aten_SoftmaxBackwardOp : Aten_SoftmaxSlopeOp<"_softmax">;
def Aten_LogSoftmaxBackwardOp : Aten_SoftmaxSlopeOp<"_log_softmax">;
