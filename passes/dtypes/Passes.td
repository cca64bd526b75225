include "mlir/Pass/PassBase.td"

def LowerDTypes : Pass<"aten-lower-dtypes", "::mlir::ModuleOp"> {
  let summary = "Compute complex numbers as pairs of reals, and wide unsigned integers as signed ones";
}
