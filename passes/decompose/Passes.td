include "mlir/Pass/PassBase.td"

def Decompose : Pass<"aten-decompose", "::mlir::func::FuncOp"> {
  let summary = "Replace composite ops with their formulas, until only primitives remain";
  let options = [ListOption<"routines", "keep", "std::string",
                            "Leave whole each op that one of these routines can compute">];
}
