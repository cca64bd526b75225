#pragma once

#include "dialects/kernel/Kernel.h"

/// The steps of an unrolled loop are kernels that differ only in where they read and write. With
/// those offsets as launch arguments, they are one kernel.
namespace atenc::codegen {

/// The values of the symbols that stand for a call's offsets.
using Offsets = llvm::StringMap<SymInt>;

/// Replaces the offsets in those of `calls` that have several such siblings with symbols.
llvm::DenseMap<mlir::Operation *, Offsets> shareOffsets(llvm::ArrayRef<kernel::CallOp> calls);

} // namespace atenc::codegen
