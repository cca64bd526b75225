#pragma once

#include "dialects/kernel/Kernel.h"

#include "mlir/IR/BuiltinOps.h"

/// Lowering replaces each kernel with a `kernel.launch`, and puts the code that it runs in a nested
/// module that is named after the device.
namespace atenc::codegen {

struct Phase {
  /// The name of the function or routine that it runs.
  std::string entry;
  SymInt tasks, cycles;
};

/// What an emitter says about running its code. `kernel.launch` explains the fields.
struct Launch {
  std::vector<Phase> phases;
  Shape sizes;
  SymInt sharedBytes, threadBytes, flops, bytes;
};

/// The module of `device`'s code, which is added to `root` if it is not there yet.
mlir::ModuleOp codeModuleOf(mlir::ModuleOp root, llvm::StringRef device);

/// The ops in that module, one for each distinct kernel. Empty if there is no such module.
template <typename Op>
std::vector<Op> kernelModulesOf(mlir::ModuleOp root, llvm::StringRef device) {
  std::vector<Op> modules;
  if (auto code = root.lookupSymbol<mlir::ModuleOp>(device))
    llvm::append_range(modules, code.getOps<Op>());
  return modules;
}

/// Erases `op`, which is a call, a group or a library call.
void replaceWithLaunch(mlir::Operation *op, const Launch &launch);

/// Emit the code of one op. `name` is unique among the device's kernels.
struct Emitters {
  /// The launch's sizes start with `kernel::sizesUsedBy`. Its `flops` and `bytes` are filled in.
  llvm::function_ref<Launch(kernel::CallOp, const std::string &name)> call;
  llvm::function_ref<Launch(kernel::LibraryCallOp, const std::string &name)> routine;
};

/// Replaces the calls and library calls on `device`. Of those that can share their code, only the
/// first is emitted. Throws `Error`.
void lowerToLaunches(mlir::ModuleOp root, llvm::StringRef device, const Emitters &emit);

/// Throws the `Error` for a library call that the device has no routine for.
[[noreturn]] void refuseRoutine(kernel::LibraryCallOp call);

} // namespace atenc::codegen
