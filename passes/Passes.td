include "mlir/Pass/PassBase.td"

def Functionalize : Pass<"aten-functionalize", "::mlir::func::FuncOp"> {
  let summary = "Turn in-place ops and writes through views into values";
}

def Retarget : Pass<"aten-retarget", "::mlir::func::FuncOp"> {
  let summary = "Move a graph that was exported for one device to another";
  let options = [Option<"device", "device", "std::string", [{"cpu"}], "The device to move to">];
}

def HoistCpuScalars : Pass<"aten-hoist-cpu-scalars", "::mlir::func::FuncOp"> {
  let summary = "Move each 0-d CPU operand of a device op to that device, once";
}

def CheckDevices : Pass<"aten-check-devices", "::mlir::func::FuncOp"> {
  let summary = "Refuse a device op that still has an operand on the CPU, as its kernel would";
}

def Decompose : Pass<"aten-decompose", "::mlir::func::FuncOp"> {
  let summary = "Replace composite ops with their formulas, until only primitives remain";
  let options = [Option<"keepAttention", "keep-attention", "bool", "false",
                        "Leave attention whole where `kernel.attention` can express it">];
}

def Fuse : Pass<"aten-fuse", "::mlir::func::FuncOp"> {
  let summary = "Group primitives into kernels, in which views are index arithmetic";
  let options = [Option<"maxInputs", "max-inputs", "unsigned", "0",
                        "The most tensors that a kernel may read; 0 for any number">];
  let dependentDialects = ["::atenc::kernel::KernelDialect"];
}

def PlaceKernels : Pass<"aten-place-kernels", "::mlir::func::FuncOp"> {
  let summary = "Give each kernel a device, and make copies between it and the host explicit";
  let options = [Option<"scalarsByValue", "scalars-by-value", "bool", "false",
                        "Leave on the host a scalar that only kernels read">];
  let dependentDialects = ["::atenc::kernel::KernelDialect"];
}

def PlanMemory : Pass<"aten-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Place the kernels' intermediate results in one arena";
}
