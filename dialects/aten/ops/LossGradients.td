// The backward ops of the losses and the distances.

include "dialects/aten/AtenOp.td"

class Aten_LossGradientOp<string forward, dag parameters = (ins), list<string> names = []>
    : Aten_Op<forward # "_backward",
              !con((ins Tensor:$grad_output, Tensor:$self, Tensor:$target, Default<Int, "1">:$reduction), parameters),
              [Expect<"grad_output", "Float">, Rule<"give(result, {self.meta()})">]> {
  let summary = "The gradient of `" # forward # "`";
  let aliases = names;
}

// These broadcast their operands, and leave it to autograd to sum the gradient.
class Aten_ErrorGradientOp<string forward, dag parameters = (ins)> : Aten_LossGradientOp<forward, parameters> {
  let rules = [Broadcast<["grad_output", "self", "target"]>, Promote<["self", "target"], Promoted, "Float">];
  let promotesOperands = 1;
}

def Aten_MseLossBackwardOp : Aten_ErrorGradientOp<"mse_loss">;
def Aten_SmoothL1LossBackwardOp : Aten_ErrorGradientOp<"smooth_l1_loss", (ins Float:$beta)>;
def Aten_HuberLossBackwardOp : Aten_ErrorGradientOp<"huber_loss", (ins Float:$delta)>;
def Aten_SoftMarginLossBackwardOp : Aten_ErrorGradientOp<"soft_margin_loss">;
def Aten_BinaryCrossEntropyBackwardOp : Aten_ErrorGradientOp<"binary_cross_entropy", (ins MaybeTensor:$weight)>;
def Aten_NllLossBackwardOp : Aten_LossGradientOp<"nll_loss",
    (ins MaybeTensor:$weight, Size:$ignore_index, Tensor:$total_weight), ["nll_loss2d_backward"]>;
def Aten_MultiMarginLossBackwardOp : Aten_LossGradientOp<"multi_margin_loss",
    (ins Scalar:$p, Scalar:$margin, MaybeTensor:$weight)>;
def Aten_MultilabelMarginLossBackwardOp : Aten_LossGradientOp<"multilabel_margin_loss", (ins Tensor:$is_target)>;

def Aten_CdistBackwardOp : Aten_Op<"_cdist_backward",
    (ins Tensor:$grad, Tensor:$x1, Tensor:$x2, Float:$p, Tensor:$cdist),
    [Expect<"grad", "Float">, ShapeIs<"withSize(cdist.shape(), -1, x1.size(-1))">]> {
  let summary = "The gradient of the `x1` of `cdist`";
}
def Aten_PdistBackwardOp : Aten_Op<"_pdist_backward", (ins Tensor:$grad, Tensor:$self, Float:$p, Tensor:$pdist),
    [Expect<"grad", "Float">, Rule<"expectRank(self, 2)">, ShapeIs<"self.shape()">]> {
  let summary = "The gradient of `pdist`";
}
