#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace atenc::runtime {

/// A mutex that may be held across safepoints. It is unlocked in the child of a `fork`, which lacks
/// the thread that held it. Waiting for the mutex is a safepoint.
class SafepointMutex {
public:
  /// Throws `Error` if the wait is interrupted, or if this thread already holds the mutex, which
  /// can happen when a signal handler runs at a safepoint.
  void lock();
  void unlock();

private:
  /// 0 if free, or else one more than the `forkGeneration` of the process that locked it.
  std::atomic<std::uint32_t> lockedIn_ = 0;
  std::atomic<int> waiters_ = 0;
  std::atomic<std::thread::id> holder_;
};

} // namespace atenc::runtime
