include "mlir/Pass/PassBase.td"

class PassWithMachine<string name, string op> : Pass<name, op> {
  let options = [Option<"machine", "machine", "std::string", [{"{}"}],
                        "JSON with the parameters that differ from the default machine's">];
}

def MoveToHost : Pass<"hpu-move-to-host", "::mlir::func::FuncOp"> {
  let summary = "Move the primitives that need f64, and long sorts, to the host";
}

def ExpandPrimitives : PassWithMachine<"hpu-expand-primitives", "::mlir::func::FuncOp"> {
  let summary = "Share long scans and reductions among the cores, and sort by counting";
}

def GroupKernels : Pass<"hpu-group-kernels", "::mlir::func::FuncOp"> {
  let summary = "Put each run of the device's kernels in a group";
}

def LowerKernels : PassWithMachine<"hpu-lower-kernels", "::mlir::ModuleOp"> {
  let summary = "Add a recipe for each group, with all its memory in HBM";
  let dependentDialects = ["::atenc::hpu::HpuDialect"];
}

def Overlap : Pass<"hpu-overlap", "::atenc::hpu::RecipeOp"> {
  let summary = "Let the engines work at the same time, with two copies of each tile";
}

def PlaceInSram : PassWithMachine<"hpu-place-in-sram", "::atenc::hpu::RecipeOp"> {
  let summary = "Move results to SRAM, and have the DMA engine bring matrices there";
}

def PlanWorkspace : Pass<"hpu-plan-workspace", "::atenc::hpu::RecipeOp"> {
  let summary = "Give addresses to the allocations that stay in HBM";
}

def Synchronize : Pass<"hpu-synchronize", "::atenc::hpu::RecipeOp"> {
  let summary = "Add the signals and waits that order the jobs of different engines";
}

def LaunchRecipes : Pass<"hpu-launch-recipes", "::mlir::ModuleOp"> {
  let summary = "Replace each group with a launch of its recipe";
}
