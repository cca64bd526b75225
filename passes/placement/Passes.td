include "mlir/Pass/PassBase.td"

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

def RunRoutinesOnHost : Pass<"aten-run-routines-on-host", "::mlir::func::FuncOp"> {
  let summary = "Move each library routine that the device lacks to the host, with a warning";
  let options = [ListOption<"routines", "keep", "std::string", "The device's own routines">];
}

def PlaceKernels : Pass<"aten-place-kernels", "::mlir::func::FuncOp"> {
  let summary = "Give each kernel a device, and make copies between it and the host explicit";
  let options = [Option<"scalarsByValue", "scalars-by-value", "bool", "false",
                        "Leave on the host a scalar that only kernels read">];
  let dependentDialects = ["::atenc::kernel::KernelDialect"];
}
