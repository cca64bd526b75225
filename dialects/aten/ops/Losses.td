// Loss functions and distances.

include "dialects/aten/AtenOp.td"

// 0 keeps each element's loss, 1 takes their mean and 2 their sum.
defvar Reduction = Default<Int, "1">;
defvar IgnoreIndex = Default<Size, "-100">;
def Reduces : ShapeIs<"lossShape(result.shape, reduction)">;

class Aten_RegressionLossOp<string mnemonic, string text, dag parameters = (ins), list<Rule> more = []>
    : Aten_Op<mnemonic, !con((ins Tensor:$self, Tensor:$target, Reduction:$reduction), parameters),
              [Broadcast<["self", "target"]>, Promote<["self", "target"], Promoted, "Float">, Reduces] # more> {
  let summary = text;
  let promotesOperands = 1;
}

def Aten_MseLossOp : Aten_RegressionLossOp<"mse_loss", "The squared error">;
def Aten_L1LossOp : Aten_Op<"l1_loss", (ins Tensor:$self, Tensor:$target, Reduction:$reduction),
    [Broadcast<["self", "target"]>, Promote<["self", "target"], Promoted, "NotBool">, Reduces,
     DTypeIs<"realDType(result.dtype)">,
     Rule<"if (reduction == SumReduction) result.dtype = summedDType(result.dtype)">]> {
  let summary = "The absolute error";
}
def Aten_SmoothL1LossOp : Aten_RegressionLossOp<"smooth_l1_loss", "The absolute error, rounded off within `beta`",
    (ins Default<Float, "1">:$beta), [Rule<[{require(beta >= 0, "expects 'beta' not to be negative")}]>]>;
def Aten_HuberLossOp : Aten_RegressionLossOp<"huber_loss", "Half the squared error, growing linearly beyond `delta`",
    (ins Default<Float, "1">:$delta), [Rule<[{require(delta > 0, "expects a positive 'delta'")}]>]>;
def Aten_SoftMarginLossOp : Aten_RegressionLossOp<"soft_margin_loss", "log1p(e ** (-target * self))">;
def Aten_KlDivOp : Aten_RegressionLossOp<"kl_div", "target * (log(target) - self)",
    (ins Default<Bool, "false">:$log_target), [Expect<"self", "Float">, Expect<"target", "Float">]>;

def Aten_BinaryCrossEntropyOp : Aten_Op<"binary_cross_entropy",
    (ins Tensor:$self, Tensor:$target, MaybeTensor:$weight, Reduction:$reduction),
    [Expect<"self", "Float">, SameDType<["self", "target"]>,
     Rule<"expectBroadcastsTo(target, self.shape()); expectBroadcastsTo(weight, self.shape())">, Reduces]> {
  let summary = "The cross entropy of probabilities";
}

def Aten_BinaryCrossEntropyWithLogitsOp : Aten_Op<"binary_cross_entropy_with_logits",
    (ins Tensor:$self, Tensor:$target, MaybeTensor:$weight, MaybeTensor:$pos_weight, Reduction:$reduction),
    [Expect<"self", "Float">, Expect<"target", "Float">, DTypeIs<"target.dtype()">, ShapeIs<"target.shape()">,
     Rule<"for (const Expr &operand : {self, weight, pos_weight}) expectBroadcastsTo(operand, result.shape)">,
     Reduces]> {
  let summary = "binary_cross_entropy(sigmoid(self), target)";
}

def Aten_PoissonNllLossOp : Aten_Op<"poisson_nll_loss",
    (ins Tensor:$input, Tensor:$target, Bool:$log_input, Bool:$full, Float:$eps, Int:$reduction),
    [Broadcast<["input", "target"]>, Promote<["input", "target"], IntToFloat, "NotBool">, Reduces]> {
  let summary = "The negative log likelihood of a Poisson distribution; `full` adds Stirling's term";
  let promotesOperands = 1;
}

defvar Classifies = (ins Tensor:$self, Tensor:$target, MaybeTensor:$weight, Reduction:$reduction,
                         IgnoreIndex:$ignore_index);

def Aten_NllLossOp : Aten_Op<"nll_loss", Classifies, [ShapeIs<"labelledShape(self, target, weight)">, Reduces]> {
  let summary = "-self[i, target[i]], weighted by class";
  let aliases = ["nll_loss2d", "nll_loss_nd"];
}

def Aten_NllLossForwardOp : Aten_Op<"nll_loss_forward", Classifies,
    [ShapeIs<"labelledShape(self, target, weight)">, Reduces, Rule<"result.all = {result, result.with(Shape{})}">]> {
  let summary = "`nll_loss`, and the total weight that its mean divides by";
  let aliases = ["nll_loss2d_forward"];
  let results = (outs Aten_Value:$output, Aten_Value:$total_weight);
}

def Aten_CrossEntropyOp : Aten_Op<"cross_entropy_loss",
    !con(Classifies, (ins Default<Float, "0">:$label_smoothing)),
    [Rule<"inferCrossEntropy(result, self, target, weight, ignore_index, label_smoothing)">, Reduces]> {
  let summary = "The cross entropy of logits with labels or with probabilities";
}

defvar Order = Default<Float, "2">;
def OrderIsNotNegative : Rule<[{require(p >= 0, "expects 'p' not to be negative, but it is ", p)}]>;

def Aten_CdistOp : Aten_Op<"cdist", (ins Tensor:$x1, Tensor:$x2, Order:$p, Maybe<Int>:$compute_mode),
    [Expect<"x1", "Float">, SameDType<["x1", "x2"]>, OrderIsNotNegative, ShapeIs<"distancesShape(x1, x2)">,
     Rule<"expectFullWidth(x1, multipliesForDistances(x1, x2, p, compute_mode.value_or(0)))">]> {
  let summary = "The distance from each row of `x1` to each row of `x2`";
  let aliases = ["_cdist_forward"];
}

def Aten_EuclideanDistOp : Aten_Op<"_euclidean_dist", (ins Tensor:$x1, Tensor:$x2),
    [Expect<"x1", "Float">, SameDType<["x1", "x2"]>, ShapeIs<"distancesShape(x1, x2)">]> {
  let summary = "`cdist` of order 2";
}

def Aten_PdistOp : Aten_Op<"pdist", (ins Tensor:$self, Order:$p),
    [Expect<"self", "Float">, Rule<"expectRank(self, 2); expectFullWidth(self)">, OrderIsNotNegative,
     ShapeIs<"{floorDiv(self.size(0) * max(self.size(0) - 1, 0), 2)}">]> {
  let summary = "The distance from each row to each later one";
  let aliases = ["_pdist_forward"];
}

def Aten_DistOp : Aten_Op<"dist", (ins Tensor:$self, Tensor:$other, Default<Scalar, "2">:$p),
    [Broadcast<["self", "other"]>, Promote<["self", "other"], Promoted, "Inexact">, ShapeIs<"{}">,
     DTypeIs<"realDType(result.dtype)">]> {
  let summary = "The norm of self - other";
}

def Aten_PairwiseDistanceOp : Aten_Op<"pairwise_distance",
    (ins Tensor:$x1, Tensor:$x2, Order:$p, Default<Float, "1e-6">:$eps, Default<Bool, "false">:$keepdim),
    [Broadcast<["x1", "x2"]>, Promote<["x1", "x2"], IntToFloat>, DTypeIs<"realDType(result.dtype)">,
     ShapeIs<"reducedShape(result.shape, {std::ssize(result.shape) - 1}, keepdim)">]> {
  let summary = "The norm of x1 - x2 + eps along the last dimension";
}

def Aten_CosineSimilarityOp : Aten_Op<"cosine_similarity",
    (ins Tensor:$x1, Tensor:$x2, Default<Int, "1">:$dim, Default<Float, "1e-8">:$eps),
    [Broadcast<["x1", "x2"]>, Promote<["x1", "x2"], Promoted, "Float">, FitsOpmath<["eps"]>,
     ShapeIs<"reducedShape(result.shape, {wrapDim(dim, std::ssize(result.shape))}, /*keepdim=*/false)">]> {
  let summary = "The cosine of the angle between the vectors along a dimension";
  let promotesOperands = 1;
}

def : Autocast<"Float32", ["cpu", "cuda", "xpu", "mps"], [Aten_BinaryCrossEntropyWithLogitsOp,
    Aten_CdistOp, Aten_HuberLossOp, Aten_KlDivOp, Aten_L1LossOp, Aten_MseLossOp, Aten_NllLossOp,
    Aten_SmoothL1LossOp, Aten_SoftMarginLossOp]>;
def : Autocast<"Float32", ["cpu"], [Aten_BinaryCrossEntropyOp, Aten_CrossEntropyOp]>;
def : Autocast<"Float32", ["cuda", "xpu", "mps"], [Aten_CosineSimilarityOp, Aten_DistOp,
    Aten_PdistOp]>;
def : Autocast<"AsRecorded", ["cuda", "xpu", "mps"], [Aten_CrossEntropyOp]>;
