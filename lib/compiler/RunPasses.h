#pragma once

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace atenc::compiler {

struct PassRunOptions {
  /// The names of passes to leave out.
  std::vector<std::string> disabled;
  /// Whether to verify the IR after each pass, which is slow once kernels are lowered.
  bool verifies = true;
};

/// Runs the passes that `addPasses` adds, with a `codegen::checkpoint` before each, and returns
/// their warnings. A pass may itself call this, for another module. Throws `Error`.
std::vector<std::string> runPasses(mlir::ModuleOp module, const PassRunOptions &options,
                                   llvm::function_ref<void(mlir::OpPassManager &)> addPasses);

} // namespace atenc::compiler
