include "mlir/Pass/PassBase.td"

def MarkState : Pass<"aten-mark-state", "::mlir::ModuleOp"> {
  let summary = "Mark each weight that another function writes to, so that it is not taken for a constant";
}

def LayOutWeights : Pass<"aten-lay-out-weights", "::mlir::ModuleOp"> {
  let summary = "Give each weight dense strides, and its data that layout";
  let description = [{
    A program then holds a weight's own elements, and nothing else of a storage that the weight is a
    slice of. Strides must have no meaning any more, as after `--aten-functionalize`.
  }];
}

def PackNibbles : Pass<"aten-pack-nibbles", "::mlir::ModuleOp"> {
  let summary = "Store quantised weights of up to 4 bits two to a byte";
}

def MergeEqualWeights : Pass<"aten-merge-equal-weights", "::mlir::ModuleOp"> {
  let summary = "Give one key to large weights that have the same elements and never change";
  let description = [{
    Quantising unties an embedding from its output layer, and this ties them again. It leaves a model
    without codes alone.
  }];
}
