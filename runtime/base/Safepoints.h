#pragma once

#include <cstdint>
#include <functional>

/// Where long work lets the rest of the process in. At a safepoint a thread holds no lock of the
/// process's, and has left nothing half written. So it can be interrupted there, and a child that
/// is forked meanwhile, which lacks the thread, finds everything usable.
namespace atenc::runtime {

/// Lets a waiting `fork` go ahead. Throws `Error` if this thread's work has been interrupted.
void safepoint();

/// While one lives, a `fork` in another thread waits for this thread's next safepoint. They nest.
/// The thread must not wait for the one that forks, as it would by taking Python's GIL.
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

/// While one lives, this thread's safepoints ask `shouldStop` about every 50 ms, so shorter work
/// never does. After one true answer, all of them throw. `shouldStop` runs under `AllowFork`.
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
