include "mlir/Pass/PassBase.td"

def WriteInPlace : Pass<"kernel-write-in-place", "::mlir::func::FuncOp"> {
  let summary = "Let each scatter write into its operand's own memory, where the old value is dead";
  let description = [{
    A scatter into an input or a buffer first saves the elements that it overwrites, and a
    `kernel.on_failure` puts them back.
  }];
}

def PlanMemory : Pass<"aten-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Place the kernels' intermediate results in one arena";
}
