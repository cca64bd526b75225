include "mlir/Pass/PassBase.td"

def LayOutWeights : Pass<"aten-lay-out-weights", "::mlir::func::FuncOp"> {
  let summary = "Give each weight dense strides, and its data that layout";
  let description = [{
    A program then holds a weight's own elements, and nothing else of a storage that the weight is a
    slice of. Strides must have no meaning any more, as after `--aten-functionalize`.
  }];
}
