#pragma once

#include "dialects/kernel/Kernel.h"
#include "lib/compiler/Source.h"
#include "runtime/core/Program.h"

namespace atenc::compiler {

struct CompiledKernels {
  runtime::Code code;
  /// For each kernel, the phases and the scratch memory of its launches.
  std::vector<runtime::Launch> launches;
};

/// A back end: all that differs between devices once a function is fused. Methods throw `Error`.
class Target {
public:
  virtual ~Target() = default;

  /// The device that the graph is moved to.
  virtual std::string device() const = 0;

  /// Adapts the kernels to the device. It may replace weights with others, which it adds.
  virtual void schedule(mlir::func::FuncOp function, Weights &weights) const = 0;

  /// Each kernel gets its buffers in the order of its arguments, and `kernel::sizesUsedBy`.
  virtual CompiledKernels compile(llvm::ArrayRef<kernel::CallOp> kernels) const = 0;

  /// The text of a stage below the kernels, such as `asm`.
  virtual std::string emit(std::string_view stage,
                           llvm::ArrayRef<kernel::CallOp> kernels) const = 0;
};

} // namespace atenc::compiler
