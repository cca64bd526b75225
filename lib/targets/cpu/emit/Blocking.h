#pragma once

#include "lib/targets/cpu/transforms/MatmulShape.h"

namespace atenc::cpu {

/// The cache blocking of a matmul.
struct Blocking {
  Blocking(MatmulShape &shape, const Processor &processor);

  /// Room for a column of a block, and an odd number of cache lines.
  static constexpr std::int64_t columnPitch = 272;

  SymInt rows, depth;
  bool hasSlabs = false;
  /// Whether the result is contiguous along the rows, which could not swap roles with the columns.
  bool storesColumns = false;
  /// Per-thread scratch holds, in order: the group's accumulators, one panel with its scales and
  /// zero points if the RHS is packed at run time, one decoded panel, one transposed panel of sums,
  /// and with a nested LHS producer, a staging tile and the LHS block.
  std::int64_t sumsPitch;
  SymInt sumsBytes, scalesOffset, zeroPointsOffset, decodedOffset, columnsOffset, rowsOffset,
      threadBytes;
};

} // namespace atenc::cpu
