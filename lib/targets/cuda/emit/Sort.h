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

/// The domain of `kernel`'s call is the rows, and the positions in them.
void scheduleSort(KernelModule &kernel, kernel::SortAttr routine, DType dtype);

} // namespace atenc::cuda
