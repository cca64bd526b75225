#pragma once

#include "lib/targets/cuda/emit/KernelModule.h"

namespace atenc::cuda {

/// Numbers thread blocks in the order in which they start, by incrementing the i64 at `counter`.
Int takeTicket(ThreadFrame &frame, mlir::Value counter);

/// A deterministic decoupled look-back: passes a scan's totals from each tile of a row to the later
/// tiles, within one launch.
///
/// Tiles form bands of 32. Each tile publishes its total, and combines the earlier tiles of its
/// band in a fixed tree. A band's last tile publishes the band's total, and then the inclusive
/// prefix of all bands so far. A tile takes the latest available prefix and adds the later bands
/// from left to right, the order in which the prefixes are computed too. So timing decides which
/// block does an addition, but never which additions are done.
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
