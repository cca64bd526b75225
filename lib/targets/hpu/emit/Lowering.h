#pragma once

#include "lib/targets/hpu/Passes.h"

/// From one kernel to jobs. The functions may change `call`, which is a copy. They throw `Error`.
namespace atenc::hpu {

/// Where the jobs of one kernel go, and what they work on.
struct KernelSite {
  mlir::ImplicitLocOpBuilder &builder;
  const Machine &machine;
  /// The number of checks that the recipe's earlier kernels make.
  std::int64_t firstCheck = 0;
  /// The recipe's buffer for each argument of the kernel, and how many of its elements count.
  llvm::DenseMap<mlir::Value, std::pair<mlir::Value, SymInt>> buffers{0};
};

/// For a kernel without a contraction. One that had one sums plainly, as the matrix engine would.
void lowerToVectorCores(KernelSite &site, kernel::CallOp call, bool sumsPlainly = false);

/// Gives the kernel to the DMA engine if all that it does is to transpose, and returns whether.
bool lowerTranspose(KernelSite &site, kernel::CallOp call);

/// Tiles for the matrix engine, each followed by its epilogue on the vector cores.
void lowerContraction(KernelSite &site, kernel::CallOp call, kernel::ContractOp contract);

/// Rewrites the kernel's expressions for the loops that `replacements` names.
void replaceLoops(kernel::CallOp call, const llvm::StringMap<SymInt> &replacements);

} // namespace atenc::hpu
