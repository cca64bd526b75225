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
