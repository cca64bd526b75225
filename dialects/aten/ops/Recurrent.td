// Recurrent networks, and their single steps. An LSTM's `hx` is the pair `hx_0` and `hx_1`.

include "dialects/aten/AtenOp.td"

defvar Layers = (ins Tensors:$params, Bool:$has_biases, Int:$num_layers, Float:$dropout, Bool:$train,
                     Bool:$bidirectional, Bool:$batch_first);
defvar Weights = (ins Tensor:$w_ih, Tensor:$w_hh, MaybeTensor:$b_ih, MaybeTensor:$b_hh);

class Aten_Recurs<string kind, string state> : Rule<"inferNetwork(result, Cell::" # kind # ", input, " #
    state # ", {params, has_biases, num_layers, bidirectional}, batch_first)">;
class Aten_Steps<string kind, string state>
    : Rule<"inferStep(result, Cell::" # kind # ", input, " # state # ", {w_ih, w_hh, b_ih, b_hh})">;

multiclass Aten_Recurrent<string mnemonic, string text> {
  def Aten_ # NAME # Op : Aten_Op<mnemonic # ".input", !con((ins Tensor:$input, Tensor:$hx), Layers),
      [Aten_Recurs<NAME, "{hx}">]> {
    let summary = "Layers of `" # mnemonic # "_cell` over a sequence, and their last states";
    let results = (outs Aten_Value:$output, Aten_Value:$hidden);
    let formula = "Network<static_cast<int>(Cell::" # NAME # ")>";
  }
  def Aten_ # NAME # CellOp : Aten_Op<mnemonic # "_cell", !con((ins Tensor:$input, Tensor:$hx), Weights),
      [Aten_Steps<NAME, "{hx}">]> {
    let summary = text;
    let formula = "Step<static_cast<int>(Cell::" # NAME # ")>";
  }
}
defm RnnTanh : Aten_Recurrent<"rnn_tanh", "tanh(linear(input) + linear(hx))">;
defm RnnRelu : Aten_Recurrent<"rnn_relu", "relu(linear(input) + linear(hx))">;
defm Gru : Aten_Recurrent<"gru", "One step of a gated recurrent unit">;

defvar LstmInputs = (ins Tensor:$input, Tensor:$hx_0, Tensor:$hx_1);

def Aten_LstmOp : Aten_Op<"lstm.input", !con(LstmInputs, Layers), [Aten_Recurs<"Lstm", "{hx_0, hx_1}">]> {
  let summary = "Layers of `lstm_cell` over a sequence, and their last states";
  let results = (outs Aten_Value:$output, Aten_Value:$hidden, Aten_Value:$cell);
}

def Aten_LstmCellOp : Aten_Op<"lstm_cell", !con(LstmInputs, Weights), [Aten_Steps<"Lstm", "{hx_0, hx_1}">]> {
  let summary = "One step of a long short-term memory";
  let results = (outs Aten_Value:$hidden, Aten_Value:$cell);
}

def : Autocast<"Lower", ["cuda", "xpu", "mps"], [Aten_LstmCellOp]>;
def : Autocast<"Lower", ["cuda", "xpu"], [Aten_GruCellOp, Aten_RnnReluCellOp, Aten_RnnTanhCellOp]>;
