// Connectionist temporal classification: the loss of all alignments of labels to time steps.

include "dialects/aten/AtenOp.td"

defvar Blank = Default<Int, "0">;
defvar Flag = Default<Bool, "false">;

// The lengths are lists of integers or tensors. `count` is the C++ that counts one, as `{0}`.
multiclass Aten_Ctc<string overload, string kernelOverload, dag lengths, string count, string known> {
  defvar Sequences = !con((ins Tensor:$log_probs, Tensor:$targets), lengths);
  defvar Losses = ShapeIs<"sequencesShape(log_probs, targets, blank, {" # !subst("{0}", "input_lengths", count) #
                          ", " # !subst("{0}", "target_lengths", count) # "})">;

  def Aten_CtcLoss # NAME # Op : Aten_Op<"ctc_loss" # overload,
      !con(Sequences, (ins Blank:$blank, Default<Int, "1">:$reduction, Flag:$zero_infinity)),
      [Losses, ShapeIs<"lossShape(result.shape, reduction)">]> {
    let summary = "The negative log likelihood of each target, over all its alignments";
  }
  def Aten_CtcForward # NAME # Op : Aten_Op<"_ctc_loss" # kernelOverload,
      !con(Sequences, (ins Blank:$blank, Flag:$zero_infinity)),
      [Rule<"expectRank(log_probs, 3)">, Losses,
       Rule<"result.all = {result, result.with(Shape{log_probs.size(1), log_probs.size(0), " #
            "2 * longestTarget(targets, " # known # ") + 1})}">]> {
    let summary = "`ctc_loss` of each sequence, and its forward variables";
    let results = (outs Aten_Value:$loss, Aten_Value:$log_alpha);
  }
  def Aten_CtcBackward # NAME # Op : Aten_Op<"_ctc_loss_backward" # kernelOverload,
      !con((ins Tensor:$grad), Sequences,
           (ins Tensor:$neg_log_likelihood, Tensor:$log_alpha, Int:$blank, Flag:$zero_infinity)),
      [Rule<"expectRank(log_probs, 3); expectRank(log_alpha, 3)">, Losses, Rule<"give(result, {log_probs.meta()})">]> {
    let summary = "The gradient of `_ctc_loss`";
  }
}

defm OfLists : Aten_Ctc<"", "", (ins Sizes:$input_lengths, Sizes:$target_lengths), "std::ssize({0})", "&target_lengths">;
defm OfTensors : Aten_Ctc<".Tensor", ".Tensor", (ins TensorAnywhere:$input_lengths, TensorAnywhere:$target_lengths),
                          "{0}.numel()", "nullptr">;

def : Autocast<"Float32", ["cpu"], [Aten_CtcLossOfListsOp, Aten_CtcLossOfTensorsOp]>;
