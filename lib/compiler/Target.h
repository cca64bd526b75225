#pragma once

#include "dialects/kernel/Kernel.h"
#include "lib/compiler/Source.h"
#include "runtime/program/Program.h"

#include "mlir/Pass/PassManager.h"

namespace atenc::compiler {

struct CompiledKernels {
  runtime::Code code;
  /// For each kernel, the phases and the scratch memory of its launches, and any sizes that they
  /// take after `kernel::sizesUsedBy`.
  std::vector<runtime::Launch> launches;
};

/// A back end: all that differs between devices once a function is decomposed. Methods throw
/// `Error`. Beside a device's target, the CPU's compiles the kernels that stay on the host.
class Target {
public:
  virtual ~Target() = default;

  /// The device that the graph is moved to.
  virtual std::string device() const = 0;

  /// Passes over the primitives, which run before they are fused.
  virtual void addPrimitivePasses(mlir::OpPassManager &passes) const {}

  /// Whether kernels take scalars on the host as arguments, so that none needs a transfer.
  virtual bool takesHostScalars() const { return false; }

  /// The most tensors that a kernel may read; 0 for any number.
  virtual unsigned maxKernelInputs() const { return 0; }

  /// Passes over the kernels once they are placed, which run before memory is planned.
  virtual void addKernelPasses(mlir::OpPassManager &passes) const {}

  /// Adapts its kernels, those of `kernelsOn(function, device())`, to the device. It may replace
  /// weights with others, which it adds.
  virtual void schedule(mlir::func::FuncOp function, Weights &weights) const = 0;

  /// Each kernel gets its buffers in the order of its arguments, and `kernel::sizesUsedBy`.
  virtual CompiledKernels compile(llvm::ArrayRef<kernel::CallOp> kernels) const = 0;

  /// In place of `compile`, if its passes have put its kernels in groups. A launch gets the
  /// group's captures and then its results, and no sizes but those that it names itself.
  virtual CompiledKernels compileGroups(llvm::ArrayRef<kernel::GroupOp> groups) const { return {}; }

  /// The text of a stage below the kernels, such as `asm`.
  virtual std::string emit(std::string_view stage,
                           llvm::ArrayRef<kernel::CallOp> kernels) const = 0;
};

} // namespace atenc::compiler
