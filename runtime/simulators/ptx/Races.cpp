#include "runtime/simulators/ptx/Races.h"

#include "runtime/simulators/ptx/Kernel.h"

namespace atenc::runtime::cuda::emulator {

using enum RaceDetector::Access::Company;

void RaceDetector::reset(std::size_t cells) {
  cells_.resize(cells);
  passBarrier();
}

bool RaceDetector::isOrdered(const Access &earlier, const Access &later) const {
  int warp = later.thread / warpSize;
  if (earlier.company == OtherWarps || earlier.thread / warpSize != warp)
    return false;
  return (earlier.company == None && earlier.thread == later.thread) ||
         earlier.time < warpBarrierTimes_[warp];
}

void RaceDetector::merge(Access &earlier, const Access &later) const {
  if (isOrdered(earlier, later)) {
    earlier = later;
    return;
  }
  bool isSameWarp =
      earlier.company != OtherWarps && earlier.thread / warpSize == later.thread / warpSize;
  earlier.company = isSameWarp ? OwnWarp : OtherWarps;
  earlier.time = later.time;
  earlier.isStrong &= later.isStrong;
}

} // namespace atenc::runtime::cuda::emulator
