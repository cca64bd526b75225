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

/// Replaces each `aten.prim_sort` on `device` with a call that has no body, and that `isSort`.
void wrapSorts(mlir::Operation *function, llvm::StringRef device);
bool isSort(kernel::CallOp call);
void scheduleSort(KernelModule &kernel);

} // namespace atenc::cuda
