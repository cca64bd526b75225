#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// A stable sort of rows by unsigned keys. Only the first `count` results of each row are produced.
struct Sort {
  SymInt rows, length, count;
  mlir::Type keyType;
  llvm::function_ref<Int(ThreadFrame &, Int row, Int position)> keyOf;
  /// Receives each result; `rank` is its index in the sorted row.
  llvm::function_ref<void(ThreadFrame &, Int row, Int rank, Int key, Int position)> take;

  /// One phase sorts runs in shared memory, and each later one merges pairs of runs.
  void addPhases(Variant &variant) const;
};

/// A call with no body that has the buffers and sizes of a library call of `#kernel.sort`. Its
/// domain is the rows, and the positions in them.
mlir::OwningOpRef<kernel::CallOp> signatureOfSort(kernel::LibraryCallOp sort);
/// `kernel` must be built on the call that `signatureOfSort` returns.
void scheduleSort(KernelModule &kernel, kernel::SortAttr routine, DType dtype);

} // namespace atenc::cuda
