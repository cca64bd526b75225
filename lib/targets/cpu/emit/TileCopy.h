#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"

namespace atenc::cpu {

/// A matrix in memory. Its strides are in elements, and depend only on size symbols.
struct StridedTile {
  mlir::Value pointer;
  mlir::Type element;
  SymInt rowStride, columnStride;
  mlir::Value rows, columns;
  /// In place of `columnStride`, for columns that are not evenly spaced: where one starts.
  llvm::function_ref<mlir::Value(mlir::Value column)> columnStart;
};

/// Copies `source` to row-major memory whose rows are `pitch` elements apart, a multiple of 8. A
/// source whose columns are contiguous is transposed in registers.
void emitTileCopy(TaskFrame &frame, const StridedTile &source, mlir::Value destination,
                  std::int64_t pitch);

/// Copies a dense matrix of `rows` by `columns` to its transpose, which is dense too.
void emitInterleaving(TaskFrame &frame, mlir::Value source, mlir::Type element, std::int64_t rows,
                      const SymInt &columns, mlir::Value destination);

} // namespace atenc::cpu
