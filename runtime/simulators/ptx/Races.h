#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace atenc::runtime::cuda::emulator {

/// Finds two accesses to a block's shared memory, one of them a write, that no barrier orders. It
/// does so in whichever order they happen to run.
class RaceDetector {
public:
  struct Access {
    std::uint32_t time = 0, line = 0;
    std::uint16_t thread = 0;
    /// Which other threads made an access of the same kind that is unordered with this one.
    enum class Company : std::uint8_t { None, OwnWarp, OtherWarps } company = Company::None;
    bool isStrong = false, isWrite = false;
  };

  /// Starts a thread block whose shared memory has `cells` cells. Each access covers whole cells.
  void reset(std::size_t cells);
  void passBarrier() { barrierTime_ = ++time_; }
  void passWarpBarrier(int warp) { warpBarrierTimes_[warp] = ++time_; }

  /// Records `access`, and returns an earlier one that it races with, or null.
  const Access *record(std::size_t firstCell, std::size_t cells, Access access) {
    access.time = time_;
    for (Cell *cell = &cells_[firstCell], *end = cell + cells; cell != end; ++cell) {
      if (races(cell->write, access))
        return &cell->write;
      if (access.isWrite && races(cell->read, access))
        return &cell->read;
      Access &last = access.isWrite ? cell->write : cell->read;
      if (last.time < barrierTime_)
        last = access;
      else if (last.company != Access::Company::OtherWarps || last.isStrong)
        merge(last, access);
    }
    return nullptr;
  }

private:
  struct Cell {
    Access write, read;
  };

  bool races(const Access &earlier, const Access &later) const {
    return earlier.time >= barrierTime_ && !(earlier.isStrong && later.isStrong) &&
           !isOrdered(earlier, later);
  }
  /// Whether program order or a warp barrier orders two accesses that no block barrier separates.
  bool isOrdered(const Access &earlier, const Access &later) const;
  void merge(Access &earlier, const Access &later) const;

  std::vector<Cell> cells_;
  std::uint32_t time_ = 0, barrierTime_ = 0;
  std::array<std::uint32_t, 32> warpBarrierTimes_{};
};

} // namespace atenc::runtime::cuda::emulator
