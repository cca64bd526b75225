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

/// How to launch an emitter's code. `kernel.launch` documents the fields.
struct Launch {
  std::vector<Phase> phases;
  Shape sizes;
  SymInt sharedBytes, threadBytes, flops, bytes;
};

/// The module of `device`'s code, which is added to `root` if it is not there yet.
mlir::ModuleOp codeModuleOf(mlir::ModuleOp root, llvm::StringRef device);

/// The ops in `device`'s code module, one per distinct kernel. Empty if that module does not exist.
template <typename Op>
std::vector<Op> kernelModulesOf(mlir::ModuleOp root, llvm::StringRef device) {
  std::vector<Op> modules;
  if (auto code = root.lookupSymbol<mlir::ModuleOp>(device))
    llvm::append_range(modules, code.getOps<Op>());
  return modules;
}

/// Replaces `op` (a call, a group or a library call) with a `kernel.launch`, and erases it.
void replaceWithLaunch(mlir::Operation *op, const Launch &launch);

/// A target's callbacks that emit the code of one op. `name` is unique among the device's kernels.
struct Emitters {
  /// The launch's sizes start with `kernel::sizesUsedBy`. The caller fills in `flops` and `bytes`.
  llvm::function_ref<Launch(kernel::CallOp, const std::string &name)> call;
  llvm::function_ref<Launch(kernel::LibraryCallOp, const std::string &name)> routine;
  /// Whether calls that differ only in their offsets share their code, and take those as sizes.
  bool sharesOffsets = false;
};

/// Replaces the calls and library calls on `device` with launches. Identical kernels are emitted
/// once and share that code. Throws `Error`.
void lowerToLaunches(mlir::ModuleOp root, llvm::StringRef device, const Emitters &emit);

/// Throws the `Error` for a library call that the device has no routine for.
[[noreturn]] void refuseRoutine(kernel::LibraryCallOp call);

} // namespace atenc::codegen
