include "mlir/Pass/PassBase.td"

def Functionalize : Pass<"aten-functionalize", "::mlir::func::FuncOp"> {
  let summary = "Turn in-place ops and writes through views into values";
}
