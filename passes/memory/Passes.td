include "mlir/Pass/PassBase.td"

def PlanMemory : Pass<"aten-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Place the kernels' intermediate results in one arena";
}
