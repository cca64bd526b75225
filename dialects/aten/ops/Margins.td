// The losses that are zero once scores are a margin apart.

include "dialects/aten/AtenOp.td"

defvar Reduction = Default<Int, "1">;
def Reduces : ShapeIs<"lossShape(result.shape, reduction)">;

class Aten_MarginOp<string mnemonic, string text, dag parameters, list<Rule> rules>
    : Aten_Op<mnemonic, !con(parameters, (ins Reduction:$reduction)), rules # [Reduces]> {
  let summary = text;
}

def Aten_HingeEmbeddingLossOp : Aten_MarginOp<"hinge_embedding_loss",
    "`self` where the target is 1, and relu(margin - self) where it is -1",
    (ins Tensor:$self, Tensor:$target, Default<Float, "1">:$margin),
    [Broadcast<["self", "target"]>, Promote<["self"], IntToFloat>]>;

def Aten_MarginRankingLossOp : Aten_MarginOp<"margin_ranking_loss", "relu(margin - target * (input1 - input2))",
    (ins Tensor:$input1, Tensor:$input2, Tensor:$target, Default<Float, "0">:$margin),
    [Rule<"expectRank(input2, input1.rank()); expectRank(target, input1.rank())">,
     Broadcast<["input1", "input2", "target"]>, Promote<["input1", "input2", "target"], IntToFloat>]>;

def Aten_CosineEmbeddingLossOp : Aten_MarginOp<"cosine_embedding_loss",
    "1 - cosine where the target is 1, and relu(cosine - margin) where it is -1",
    (ins Tensor:$input1, Tensor:$input2, Tensor:$target, Default<Float, "0">:$margin),
    [Rule<"expectRank(target, 0, 1); expectRank(input1, target.rank() + 1); expectRank(input2, input1.rank())">,
     Broadcast<["input1", "input2"]>, Promote<["input1", "input2"], IntToFloat>,
     Rule<"result.shape.pop_back(); result.shape = broadcastShapes(result.shape, target.shape())">]>;

def Aten_TripletMarginLossOp : Aten_MarginOp<"triplet_margin_loss",
    "relu(margin + the distance to `positive` - the distance to `negative`)",
    (ins Tensor:$anchor, Tensor:$positive, Tensor:$negative, Default<Float, "1">:$margin, Default<Float, "2">:$p,
         Default<Float, "1e-6">:$eps, Default<Bool, "false">:$swap),
    [Rule<"expectRank(positive, anchor.rank()); expectRank(negative, anchor.rank())">,
     Broadcast<["anchor", "positive", "negative"]>, Promote<["anchor", "positive", "negative"], IntToFloat>,
     DTypeIs<"realDType(result.dtype)">, Rule<"if (anchor.rank() > 0) result.shape.pop_back()">]>;

def Aten_MultiMarginLossOp : Aten_MarginOp<"multi_margin_loss",
    "The mean over the other classes of relu(margin - self[target] + self) ** p",
    (ins Tensor:$self, Tensor:$target, Default<Scalar, "1">:$p, Default<Scalar, "1">:$margin, MaybeTensor:$weight),
    [Rule<[{SymInt rows = numel(scoredRowsShape(self, target));
       expectRank(target, 0, 1);
       require(eq(target.numel(), rows), "expects a label for each of ", rows, " rows, but has ", target.numel());
       require(p.is(1) || p.is(2), "expects 'p' to be 1 or 2");
       if (weight)
         require(eq(weight.numel(), self.size(-1)), "expects ", self.size(-1), " weights, but has ", weight.numel())}]>,
     ShapeIs<"target.shape()">]>;

defvar Labelled = [ShapeIs<"scoredRowsShape(self, target)">,
    Rule<[{require(sameShape(target.shape(), self.shape()), "expects ", target, " to have shape ", self.shape(),
                   ", but it has ", target.shape())}]>];

def Aten_MultilabelMarginLossOp : Aten_MarginOp<"multilabel_margin_loss",
    "`multi_margin_loss` summed over a row's labels, which end at its first -1", (ins Tensor:$self, Tensor:$target),
    Labelled>;
def Aten_MultilabelMarginForwardOp : Aten_Op<"multilabel_margin_loss_forward", Aten_MultilabelMarginLossOp.arguments,
    Labelled # [Reduces, Rule<"result.all = {result, self.meta()}">]> {
  let summary = "`multilabel_margin_loss`, and which classes are labels";
  let results = (outs Aten_Value:$output, Aten_Value:$is_target);
}

def : Autocast<"Float32", ["cpu", "cuda", "xpu", "mps"], [Aten_CosineEmbeddingLossOp, Aten_HingeEmbeddingLossOp,
    Aten_MarginRankingLossOp, Aten_MultiMarginLossOp, Aten_MultilabelMarginLossOp, Aten_TripletMarginLossOp]>;
