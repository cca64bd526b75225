#pragma once

#include "lib/targets/cuda/emit/Points.h"

namespace atenc::cuda {

/// A 2-d tile of points divided among a block's threads, with adjacent threads along `across`. Its
/// sides are powers of two, and it has at least one group per thread.
struct Tile {
  Walk across;
  kernel::Loops down;
  std::int64_t width = 0, height = 0;

  /// This thread's points, in the tile whose corner is at these positions in the loops.
  Points pointsOf(const Points &outer, Int left, Int top) const {
    ThreadFrame &frame = outer.frame();
    Int group = (left / across.width) + (frame.thread() % groupsAcross());
    return outer
        .inside({down},
                spaced(top + rowOf(frame, 0), height / rowsAtOnce(frame), rowsAtOnce(frame)))
        .inside(across, group);
  }

  /// The column and row, within the tile, of this thread's point number `point`.
  Int columnOf(ThreadFrame &frame, std::int64_t point) const {
    return (frame.thread() % groupsAcross() * across.width) + (point % across.width);
  }
  Int rowOf(ThreadFrame &frame, std::int64_t point) const {
    return (frame.thread() / groupsAcross()) + (point / across.width * rowsAtOnce(frame));
  }

private:
  std::int64_t groupsAcross() const { return width / across.width; }
  std::int64_t rowsAtOnce(const ThreadFrame &frame) const {
    return frame.threads() / groupsAcross();
  }
};

/// Maps thread blocks to a 2-d grid of tiles, repeated for each iteration of the `outer` loops.
struct TileGrid {
  kernel::Loops outer;
  SymInt across, down;

  SymInt blocks() const { return kernel::volumeOf(outer) * down * across; }

  struct Place {
    Points outer;
    /// In tiles.
    Int column, row;
  };
  Place placeOfBlock(ThreadFrame &frame, const Body &body) const {
    Int columns = frame.divisor(across), rows = frame.divisor(down);
    Int line = frame.block() / columns;
    return {Points(frame, body).inside({outer}, line / rows, /*inRange=*/true),
            frame.block() % columns, line % rows};
  }
};

} // namespace atenc::cuda
