#pragma once

#include <cstdint>
#include <functional>

/// Safepoints let long-running work be interrupted, and let other threads `fork`. At a safepoint a
/// thread holds no process-wide lock and has left nothing half written, so a child that is forked
/// then, which lacks the thread, finds all state consistent.
namespace atenc::runtime {

/// Lets a waiting `fork` go ahead. Throws `Error` if this thread's work has been interrupted.
void safepoint();

/// While a `DelayFork` lives, a `fork` in another thread waits for this thread's next safepoint.
/// They may nest. This thread must not block on the forking thread, such as by taking Python's GIL.
class DelayFork {
public:
  DelayFork();
  DelayFork(const DelayFork &) = delete;
  DelayFork &operator=(const DelayFork &) = delete;
  ~DelayFork();
};

/// Suspends this thread's `DelayFork`s, at a safepoint where it waits for another thread.
class AllowFork {
public:
  AllowFork();
  AllowFork(const AllowFork &) = delete;
  AllowFork &operator=(const AllowFork &) = delete;
  ~AllowFork();

private:
  int suspended_;
};

/// The number of forks between the first process and this one.
std::uint32_t forkGeneration();

/// While an `Interruptible` lives, this thread's safepoints poll `shouldStop` about every 50 ms, so
/// shorter work never polls. Once it returns true, every safepoint throws. `shouldStop` runs under
/// `AllowFork`.
class Interruptible {
public:
  explicit Interruptible(std::function<bool()> shouldStop);
  Interruptible(const Interruptible &) = delete;
  Interruptible &operator=(const Interruptible &) = delete;
  ~Interruptible();

private:
  friend void safepoint();
  void poll();

  std::function<bool()> shouldStop_;
  Interruptible *outer_;
  /// In milliseconds; 0 before the first safepoint.
  std::int64_t nextPoll_ = 0;
  bool isStopped_ = false;
};

} // namespace atenc::runtime
