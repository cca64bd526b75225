#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"

namespace atenc::cpu {

/// Generates the code of a call with a `RowTilesAttr`, a tile at a time.
class InterleavedTiles {
public:
  explicit InterleavedTiles(kernel::CallOp call);

  SymInt bytesInTile() const { return tileRows_ * depth_ * Code::bytesOf(element_); }
  SymInt cycles(const Processor &processor) const;

  /// Computes the tile that starts at `firstRow` into `staging`, which has room for one tile, and
  /// then transposes it into `destination`. `frame` must be the frame of this call.
  void emit(TaskFrame &frame, mlir::Value firstRow, mlir::Value staging,
            mlir::Value destination) const;
  void addPhase(KernelModule &kernel) const;

private:
  kernel::CallOp call_;
  std::int64_t tileRows_;
  mlir::Type element_;
  kernel::Loops rowLoops_, depthLoops_;
  SymInt rows_, depth_;
};

} // namespace atenc::cpu
