include "mlir/Pass/PassBase.td"

def Fuse : Pass<"aten-fuse", "::mlir::func::FuncOp"> {
  let summary = "Group primitives into kernels, in which views are index arithmetic";
  let options = [Option<"maxInputs", "max-inputs", "unsigned", "0",
                        "The most tensors that a kernel may read; 0 for any number">];
  let dependentDialects = ["::atenc::kernel::KernelDialect"];
}

def HoistSlices : Pass<"aten-hoist-slices", "::mlir::func::FuncOp"> {
  let summary = "Move slices up through the ops before them, so that what they drop is not computed";
}
