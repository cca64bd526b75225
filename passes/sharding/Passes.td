include "mlir/Pass/PassBase.td"

def PropagatePlacements : Pass<"aten-propagate-placements", "::mlir::func::FuncOp"> {
  let summary = "Give every primitive the placement that costs least, and say where tensors move";
  let dependentDialects = ["::atenc::dist::DistDialect"];
}

def Partition : Pass<"aten-partition", "::mlir::func::FuncOp"> {
  let summary = "Turn a function with placements into one rank's program, with collectives";
  let options = [Option<"rank", "rank", "int64_t", "0", "The rank whose program to write">];
  let dependentDialects = ["::atenc::dist::DistDialect"];
}

def SliceWeights : Pass<"aten-slice-weights", "::mlir::func::FuncOp"> {
  let summary = "Make each sharded weight an ordinary one, whose data is this rank's part";
}
