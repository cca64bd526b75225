#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cuda {

/// Builds a `gpu.func` in which each thread runs one point of the domain and its sweeps, or one
/// thread runs all points of an ordered call. The parameters are the buffers, the sizes, and a
/// pointer to three zeroed i64s for the first failed check: its number from 1, value and bound.
void lowerThreadPerPoint(mlir::OpBuilder &builder, kernel::CallOp call, llvm::StringRef name);

} // namespace atenc::cuda
