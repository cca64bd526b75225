#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// A stable sort of rows by unsigned keys, of which only the first `count` in order are wanted.
struct Sort {
  SymInt rows, length, count;
  mlir::Type keyType;
  llvm::function_ref<Int(ThreadFrame &, Int row, Int position)> keyOf;
  /// Takes the element that has `rank` others before it.
  llvm::function_ref<void(ThreadFrame &, Int row, Int rank, Int key, Int position)> take;

  /// One phase sorts runs in shared memory, and each later one merges pairs of runs.
  void addPhases(Variant &variant) const;
};

/// A call with no body that has the buffers and sizes of a library call of `#kernel.sort`. Its
/// domain is the rows, and the positions in them.
mlir::OwningOpRef<kernel::CallOp> signatureOfSort(kernel::LibraryCallOp sort);
/// `kernel` is that of such a call.
void scheduleSort(KernelModule &kernel, kernel::SortAttr routine, DType dtype);

} // namespace atenc::cuda
