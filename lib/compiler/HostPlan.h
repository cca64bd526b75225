#pragma once

#include "lib/compiler/Target.h"

namespace atenc::compiler {

/// One of each set of calls that can share their code, and for every call, the position of its own.
struct DistinctKernels {
  /// Of the calls that run on `target`.
  DistinctKernels(mlir::func::FuncOp function, const Target &target);

  std::vector<kernel::CallOp> kernels;
  llvm::DenseMap<mlir::Operation *, std::size_t> positions;
};

/// The program for a function that is fused, planned and scheduled. Throws `Error`.
runtime::Program buildProgram(mlir::func::FuncOp function, const Weights &weights,
                              const Target &host, const Target &target);

} // namespace atenc::compiler
