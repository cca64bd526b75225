#pragma once

#include "lib/targets/hpu/Passes.h"

/// From one kernel to jobs. The functions may change `call`, which is a copy. They throw `Error`.
namespace atenc::hpu {

/// Where to emit one kernel's jobs, and the buffers that they use.
struct KernelSite {
  mlir::ImplicitLocOpBuilder &builder;
  const Machine &machine;
  /// The number of checks that the recipe's earlier kernels make.
  std::int64_t firstCheck = 0;
  /// For each argument of the kernel, the recipe's buffer and the number of elements in use.
  llvm::DenseMap<mlir::Value, std::pair<mlir::Value, SymInt>> buffers{0};
};

/// For a kernel without a contraction. `sumsPlainly` disables Kahan summation, so that a
/// contraction rewritten as a sweep sums as the matrix engine would.
void lowerToVectorCores(KernelSite &site, kernel::CallOp call, bool sumsPlainly = false);

/// Lowers the kernel to a DMA job if it is a pure transpose. Returns whether it did.
bool lowerTranspose(KernelSite &site, kernel::CallOp call);

/// Tiles for the matrix engine, each followed by its epilogue on the vector cores.
void lowerContraction(KernelSite &site, kernel::CallOp call, kernel::ContractOp contract);

/// Substitutes `replacements`, keyed by loop name, in the kernel's index expressions.
void replaceLoops(kernel::CallOp call, const llvm::StringMap<SymInt> &replacements);

} // namespace atenc::hpu
