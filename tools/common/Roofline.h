#pragma once

namespace atenc::tools {

/// What this machine can do at best, as measured just now.
struct Roofline {
  int threads = 0;
  /// Of `f32` multiplies and adds on registers, with the widest vectors.
  double flopsPerSecond = 0;
  /// Of reading more than the caches hold.
  double bytesPerSecond = 0;
};

/// Takes a fraction of a second. `threads` is as in `RunOptions`. Throws `Error`.
Roofline measureRoofline(int threads);

} // namespace atenc::tools
