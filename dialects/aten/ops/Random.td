// Ops that draw random numbers. Their distributions are eager's, but their values are not.

include "dialects/aten/AtenOp.td"

def Aten_GivesFloats : Rule<[{require(isFloat(result.dtype), "expects a float dtype, but has ", result.dtype)}]>;

def Aten_GivesInexact
    : Rule<[{require(isInexact(result.dtype), "expects a float or complex dtype, but has ", result.dtype)}]>;

multiclass Aten_FloatFactory<string mnemonic, string text> {
  def Aten_ # NAME # Op : Aten_Factory<mnemonic, text, (ins Sizes:$size), [ShapeIs<"size">], [Aten_GivesInexact]>;
  def Aten_ # NAME # LikeOp : Aten_Factory<mnemonic # "_like",
      "`" # mnemonic # "`, with the shape of `self`", (ins Tensor:$self), [], [Aten_GivesInexact]>;
}

defm Rand : Aten_FloatFactory<"rand", "Uniform from 0 up to 1">;
defm Randn : Aten_FloatFactory<"randn", "The standard normal distribution">;

defvar Aten_Bounds = (ins Default<Size, "0">:$low, Size:$high);
def Aten_BoundsFit : Rule<"expectIntegerRange(low, high, result.dtype)">;

def Aten_RandintOp : Aten_Factory<"randint", "Integers from `low` up to `high`, all equally likely",
    !con(Aten_Bounds, (ins Sizes:$size)), [ShapeIs<"size">, DTypeIs<"DType::I64">], [Aten_BoundsFit]>;
def Aten_RandintLikeOp : Aten_Factory<"randint_like", "`randint`, with the shape of `self`",
    !con((ins Tensor:$self), Aten_Bounds), [], [Aten_BoundsFit]>;
def Aten_RandpermOp : Aten_Factory<"randperm", "0, 1, ..., n - 1 in random order", (ins Size:$n),
    [ShapeIs<"{n}">, DTypeIs<"DType::I64">], [Rule<"expectIntegerRange(0, max(n, 1), result.dtype)">]>;

// Gives a tensor like `self`, whose values it ignores.
class Aten_DistributionOp<string mnemonic, string text, dag parameters, list<Rule> checks>
    : Aten_Op<mnemonic, !con((ins Tensor:$self), parameters), checks> {
  let summary = text;
}

class Aten_Holds<string parameter, code condition, string text>
    : Rule<"require(" # condition # ", \"expects '" # parameter # "' " # text # ", but it is \", " # parameter # ")">;

def Aten_UniformOp : Aten_DistributionOp<"uniform", "Uniform from `from` up to `to`",
    (ins Default<Float, "0">:$from, Default<Float, "1">:$to),
    [Aten_GivesFloats, Aten_Holds<"from", "from <= to", "not to exceed 'to'">]>;
def Aten_NormalFunctionalOp : Aten_DistributionOp<"normal_functional", "The normal distribution",
    (ins Default<Float, "0">:$mean, Default<Float, "1">:$std),
    [Aten_GivesFloats, Aten_Holds<"std", "std >= 0", "not to be negative">]>;
def Aten_LogNormalOp : Aten_DistributionOp<"log_normal", "e to the power of a normal number",
    (ins Default<Float, "1">:$mean, Default<Float, "2">:$std),
    [Aten_GivesFloats, Aten_Holds<"std", "std > 0", "to be positive">]>;
def Aten_ExponentialOp : Aten_DistributionOp<"exponential", "The exponential distribution of rate `lambd`",
    (ins Default<Float, "1">:$lambd), [Aten_GivesFloats, Aten_Holds<"lambd", "lambd > 0", "to be positive">]>;
def Aten_CauchyOp : Aten_DistributionOp<"cauchy", "The Cauchy distribution",
    (ins Default<Float, "0">:$median, Default<Float, "1">:$sigma),
    [Aten_GivesFloats, Aten_Holds<"sigma", "sigma > 0", "to be positive">]>;
def Aten_GeometricOp : Aten_DistributionOp<"geometric", "The number of trials up to the first success",
    (ins Float:$p), [Expect<"self", "NotBool">, Aten_Holds<"p", "p > 0 && p < 1", "to lie between 0 and 1">]>;

def Aten_BernoulliLikeOp : Aten_DistributionOp<"bernoulli.p", "1 with probability `p`, which is 0.5 if absent, or else 0",
    (ins MaybeTensorOrScalar:$p), [Rule<"expectBroadcastsTo(p, self.shape())">]> {
  let aliases = ["bernoulli.Tensor"];
}

def Aten_BernoulliOp : Aten_Op<"bernoulli", (ins Tensor:$self), [Expect<"self", "Float">]> {
  let summary = "1 with probability `self`, or else 0";
}

foreach op = [Aten_UniformOp, Aten_LogNormalOp, Aten_ExponentialOp, Aten_CauchyOp, Aten_GeometricOp] in
  def op # InPlace : Aten_InPlaceOp<op>;
let opName = "normal_" in
def Aten_NormalInPlaceOp : Aten_InPlaceOp<Aten_NormalFunctionalOp>;
let opName = "bernoulli_", aliases = []<string> in
def Aten_BernoulliInPlaceOp : Aten_InPlaceOp<Aten_BernoulliLikeOp>;

def Aten_NormalOp : Aten_Factory<"normal", "Normal numbers, of `size` if `mean` and `std` are both numbers",
    (ins TensorOrScalar:$mean, MaybeTensorOrScalar:$std, Maybe<Sizes>:$size),
    [Rule<"inferNormal(result, mean, std, size)">], [Aten_GivesFloats]>;

def Aten_MultinomialOp : Aten_Op<"multinomial",
    (ins Tensor:$self, Size:$num_samples, Default<Bool, "false">:$replacement),
    [Expect<"self", "Float">, Rule<"expectSamples(self, num_samples, replacement)">,
     ShapeIs<"withSize(self.shape(), -1, num_samples)">, DTypeIs<"DType::I64">]> {
  let summary = "Positions in each row, drawn in proportion to its elements";
}

def Aten_Probability
    : Rule<[{require(p >= 0 && p <= 1, "expects a probability between 0 and 1, but has ", p)}]>;

// Outside training, the result is `input` itself.
multiclass Aten_Dropout<string mnemonic, string text> {
  def Aten_ # NAME # Op : Aten_AliasingOp<mnemonic, (ins Tensor:$input, Float:$p, Bool:$train), [Aten_Probability]> {
    let summary = text;
  }
  def Aten_ # NAME # InPlaceOp : Aten_InPlaceOp<!cast<Aten_Op>("Aten_" # NAME # "Op")> {
    let arguments = (ins Tensor:$self, Float:$p, Bool:$train);
  }
}

defm Dropout : Aten_Dropout<"dropout", "In training, zeroes each element with probability `p`, and scales up the rest">;
defm FeatureDropout : Aten_Dropout<"feature_dropout", "`dropout` of whole channels">;
defm AlphaDropout : Aten_Dropout<"alpha_dropout", "The `dropout` that keeps the mean and variance after `selu`">;
defm FeatureAlphaDropout : Aten_Dropout<"feature_alpha_dropout", "`alpha_dropout` of whole channels">;

def Aten_NativeDropoutOp : Aten_Op<"native_dropout", (ins Tensor:$input, Float:$p, Maybe<Bool>:$train),
    [Aten_Probability, Rule<"result.all = {result, result.with(DType::Bool)}">]> {
  let summary = "`dropout`, and the mask of what is kept";
  let results = (outs Aten_Value:$output, Aten_Value:$mask);
}

defvar Aten_Slopes = (ins Default<Float, "0.125">:$lower, Default<Float, "1.0 / 3">:$upper,
                          Default<Bool, "false">:$training);
def Aten_SlopesInOrder : Aten_Holds<"lower", "lower <= upper", "not to exceed 'upper'">;

def Aten_RreluOp : Aten_Op<"rrelu", !con((ins Tensor:$self), Aten_Slopes), [Aten_GivesFloats, Aten_SlopesInOrder]> {
  let summary = "`leaky_relu` with a uniform slope in training, and otherwise the mean slope";
}

def Aten_RreluInPlaceOp : Aten_InPlaceOp<Aten_RreluOp>;

def Aten_RreluWithNoiseOp : Aten_Op<"rrelu_with_noise_functional", !con((ins Tensor:$self, Tensor:$noise), Aten_Slopes),
    [Aten_GivesFloats, Aten_SlopesInOrder, Rule<"result.all = {result, result}">]> {
  let summary = "`rrelu`, and in training the slopes in place of `noise`";
  let results = (outs Aten_Value:$output, Aten_Value:$slopes);
}
