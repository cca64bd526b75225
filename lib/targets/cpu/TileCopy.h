#pragma once

#include "lib/targets/cpu/KernelModule.h"

namespace atenc::cpu {

/// A matrix in memory. Its strides count elements, and depend on sizes alone.
struct StridedTile {
  mlir::Value pointer;
  mlir::Type element;
  SymInt rowStride, columnStride;
  mlir::Value rows, columns;
};

/// Copies `source` to row-major memory whose rows are `pitch` elements apart, a multiple of 8. A
/// source whose columns are contiguous is transposed in registers.
void emitTileCopy(Frame &frame, const StridedTile &source, mlir::Value destination,
                  std::int64_t pitch);

} // namespace atenc::cpu
