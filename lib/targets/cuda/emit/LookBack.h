#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// Numbers blocks in the order in which they start, counting on from the i64 at `counter`.
Int takeTicket(ThreadFrame &frame, mlir::Value counter);

/// Passes the totals of one scan from each tile of a row to the later ones, within one launch.
///
/// Each tile posts its total, and adds up those before it in its band of 32 tiles by a fixed tree.
/// The last tile of a band posts the band's total, and then the total of all bands so far. A tile
/// takes the latest of those that is there, and adds the bands after it from left to right, which
/// is how they were made too. So timing decides who does an addition, but never which are done.
class LookBack {
public:
  /// Reserves scratch memory, which must start as zeros.
  LookBack(Variant &variant, const SymInt &rows, const SymInt &tiles);

  /// The combination of the tiles before `tile`, for all threads of the block. Those tiles must
  /// have started, so that waiting for them cannot hang.
  mlir::Value totalBefore(ThreadFrame &frame, Int row, Int tile, kernel::Combiner combiner,
                          mlir::Value total) const;

private:
  SymInt tiles_, bands_, tileOffset_, bandOffset_;
};

} // namespace atenc::cuda
