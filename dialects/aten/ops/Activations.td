// The nonlinearities of neural networks.

include "dialects/aten/AtenOp.td"

class Aten_ActivationOp<string mnemonic, string text, dag parameters = (ins), string dtypes = "Float",
                        list<Rule> more = []>
    : Aten_PointwiseOp<mnemonic, !con((ins Tensor:$self), parameters), ["self"], Promoted, dtypes, more> {
  let summary = text;
}

def Aten_SigmoidOp : Aten_UnaryOp<"sigmoid", IntToFloat> {
  let summary = "1 / (1 + e ** -self)";
  let aliases = ["special_expit"];
}
def Aten_ReluOp : Aten_ActivationOp<"relu", "max(self, 0)", (ins), "NotBool">;
def Aten_Relu6Op : Aten_ActivationOp<"relu6", "clamp(self, 0, 6)", (ins), "NotBool">;
def Aten_SiluOp : Aten_ActivationOp<"silu", "self * sigmoid(self)", (ins), "Inexact">;
def Aten_MishOp : Aten_ActivationOp<"mish", "self * tanh(softplus(self))">;
def Aten_SeluOp : Aten_ActivationOp<"selu", "The self-normalising `elu`">;
def Aten_HardsigmoidOp : Aten_ActivationOp<"hardsigmoid", "relu6(self + 3) / 6">;
def Aten_HardswishOp : Aten_ActivationOp<"hardswish", "self * hardsigmoid(self)">;
def Aten_LogSigmoidOp : Aten_ActivationOp<"log_sigmoid", "log(sigmoid(self))">;

def Aten_GeluOp : Aten_ActivationOp<"gelu", "`self` times its normal distribution function",
    (ins Default<String, [{"none"}]>:$approximate), "Float",
    [Rule<[{require(approximate == "none" || approximate == "tanh",
                    "expects 'approximate' to be 'none' or 'tanh', but it is '", approximate, "'")}]>]>;
def Aten_LeakyReluOp : Aten_ActivationOp<"leaky_relu", "`self`, times a slope below zero",
    (ins Default<Scalar, "0.01">:$negative_slope), "Float", [FitsOpmath<["negative_slope"]>]>;
def Aten_EluOp : Aten_ActivationOp<"elu", "scale * self, or scale * alpha * expm1(input_scale * self) below zero",
    (ins Default<Scalar, "1">:$alpha, Default<Scalar, "1">:$scale, Default<Scalar, "1">:$input_scale),
    "Float", [FitsOpmath<["alpha", "scale", "input_scale"]>]>;
def Aten_CeluOp : Aten_ActivationOp<"celu", "`self`, or alpha * expm1(self / alpha) below zero",
    (ins Default<Scalar, "1">:$alpha), "Float",
    [Rule<[{require(!alpha.is(0), "expects 'alpha' not to be 0")}]>, FitsOpmath<["alpha"]>]>;
def Aten_SoftplusOp : Aten_ActivationOp<"softplus", "log1p(e ** (beta * self)) / beta",
    (ins Default<Scalar, "1">:$beta, Default<Scalar, "20">:$threshold), "Float",
    [FitsOpmath<["beta", "threshold"]>]>;
def Aten_HardtanhOp : Aten_ActivationOp<"hardtanh", "clamp(self, min_val, max_val)",
    (ins Default<Scalar, "-1">:$min_val, Default<Scalar, "1">:$max_val), "NotBool",
    [Rule<[{require(self.dtype() != DType::U8 || (min_val.asDouble() > -1 && max_val.asDouble() > -1),
                    "expects bounds that are not negative for dtype u8")}]>,
     // For an integer dtype, eager drops a bound's fraction first.
     Rule<[{for (auto [name, bound] : {std::pair{"min_val", min_val}, {"max_val", max_val}})
        expectFits(name, isFloat(result.dtype) || bound.asInteger() ? bound : std::trunc(*bound.asDouble()),
                   result.dtype)}]>]>;
def Aten_ThresholdOp : Aten_ActivationOp<"threshold", "`self` above the threshold, and `value` elsewhere",
    (ins Scalar:$threshold, Scalar:$value), "NotBool", [FitsOpmath<["threshold"]>, Fits<["value"]>]>;
def Aten_HardshrinkOp : Aten_ActivationOp<"hardshrink", "`self`, or 0 within `lambd` of zero",
    (ins Default<Scalar, "0.5">:$lambd), "Float", [Fits<["lambd"]>]>;
def Aten_SoftshrinkOp : Aten_ActivationOp<"softshrink", "`self`, moved towards zero by at most `lambd`",
    (ins Default<Scalar, "0.5">:$lambd), "Float",
    [Rule<[{require(lambd.asDouble().value_or(0) >= 0, "expects 'lambd' not to be negative")}]>,
     Fits<["lambd"]>]>;

foreach op = [
    Aten_SigmoidOp, Aten_ReluOp, Aten_Relu6Op, Aten_SiluOp, Aten_MishOp, Aten_SeluOp, Aten_HardsigmoidOp,
    Aten_HardswishOp, Aten_GeluOp, Aten_LeakyReluOp, Aten_EluOp, Aten_CeluOp, Aten_HardtanhOp,
    Aten_ThresholdOp] in
  def op # InPlace : Aten_InPlaceOp<op>;

def Aten_LogSigmoidForwardOp : Aten_Op<"log_sigmoid_forward", (ins Tensor:$self), [Expect<"self", "Float">]> {
  let summary = "log(sigmoid(self)), and e ** -|self| for the gradient";
  let results = (outs Aten_Value:$output, Aten_Value:$buffer);
}

def Aten_PreluKernelOp : Aten_PointwiseOp<"_prelu_kernel", (ins Tensor:$self, Tensor:$weight),
    ["self", "weight"], Promoted, "Float", [SameDType<["self", "weight"]>]> {
  let summary = "`self`, times `weight` below zero";
}

def Aten_PreluOp : Aten_Op<"prelu", (ins Tensor:$self, Tensor:$weight),
    [Expect<"self", "Float">, SameDType<["self", "weight"]>, Rule<[{expectRank(weight, 0, 1);
      SymInt channels = self.rank() > 1 ? self.size(1) : 1;
      require(weight.numel() == 1 ? 1 : eq(weight.numel(), channels), "expects ", weight,
              " to have 1 or ", channels, " elements, but it has ", weight.numel())}]>]> {
  let summary = "`self`, times its channel's weight below zero";
}

def Aten_GluOp : Aten_Op<"glu", (ins Tensor:$self, Default<Int, "-1">:$dim),
    [Expect<"self", "Float">, Rule<[{expectRank(self, 1, Range::infinity);
      require(eq(mod(self.size(dim), 2), 0), "expects an even size to halve, but has ", self.size(dim))}]>,
     ShapeIs<"withSize(self.shape(), dim, floorDiv(self.size(dim), 2))">]> {
  let summary = "The first half of a dimension, times the sigmoid of the second";
}

class Aten_SoftmaxLikeOp<string mnemonic, string text, list<string> names = []> : Aten_Op<mnemonic,
    (ins Tensor:$self, Int:$dim, Maybe<DType>:$dtype, Default<Bool, "false">:$half_to_float),
    [Rule<"wrapDim(dim, self.rank())">, DTypeIs<"half_to_float ? DType::F32 : dtype.value_or(self.dtype())">,
     Rule<[{require(isFloat(result.dtype), "expects a float dtype, but has ", result.dtype)}]>]> {
  let summary = text;
  let aliases = names;
}

def Aten_SoftmaxOp : Aten_SoftmaxLikeOp<"softmax", "e ** self, scaled to sum to 1 along a dimension",
    ["_softmax", "special_softmax"]>;
def Aten_LogSoftmaxOp : Aten_SoftmaxLikeOp<"log_softmax", "log(softmax(self))",
    ["_log_softmax", "special_log_softmax"]>;
def Aten_SafeSoftmaxOp : Aten_SoftmaxLikeOp<"_safe_softmax", "`softmax`, but 0 for a row of -infinity">;

def : Autocast<"Lower", ["cpu", "cuda", "xpu", "mps"], [Aten_PreluOp]>;
def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_LogSoftmaxOp, Aten_SoftmaxOp,
    Aten_SoftplusOp]>;
