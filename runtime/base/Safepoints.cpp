#include "runtime/base/Safepoints.h"

#include "runtime/base/Error.h"

#include <atomic>
#include <ctime>
#include <pthread.h>
#include <utility>

namespace atenc::runtime {
namespace {

constexpr std::int64_t pollMilliseconds = 50;

/// Held for reading by each thread that delays forks, and for writing during a fork. It prefers
/// writers, since busy threads would otherwise put a fork off for ever.
constexpr pthread_rwlock_t openGate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
pthread_rwlock_t gate = openGate;
std::atomic<int> waitingForks = 0;
std::uint32_t generation = 0;

/// The number of this thread's `DelayFork`s. While it is not 0, the thread read-locks `gate` once.
thread_local int delays = 0;
thread_local Interruptible *innermost = nullptr;

void beforeFork() {
  if (delays)
    pthread_rwlock_unlock(&gate);
  ++waitingForks;
  pthread_rwlock_wrlock(&gate);
}

void afterForkInParent() {
  --waitingForks;
  pthread_rwlock_unlock(&gate);
  if (delays)
    pthread_rwlock_rdlock(&gate);
}

void afterForkInChild() {
  ++generation;
  waitingForks = 0;
  // Reinitialise the lock: unlocking would hand it to waiters that the child does not have.
  gate = openGate;
  if (delays)
    pthread_rwlock_rdlock(&gate);
}

[[maybe_unused]] const int registered =
    pthread_atfork(beforeFork, afterForkInParent, afterForkInChild);

/// The coarse clock takes a few nanoseconds to read, so every kernel's launch can afford it.
std::int64_t coarseMilliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return (std::int64_t{now.tv_sec} * 1000) + (now.tv_nsec / 1'000'000);
}

} // namespace

void safepoint() {
  if (waitingForks.load(std::memory_order_relaxed))
    AllowFork pause;
  if (innermost)
    innermost->poll();
}

DelayFork::DelayFork() {
  if (delays++ == 0)
    pthread_rwlock_rdlock(&gate);
}

DelayFork::~DelayFork() {
  if (--delays == 0)
    pthread_rwlock_unlock(&gate);
}

AllowFork::AllowFork() : suspended_(std::exchange(delays, 0)) {
  if (suspended_)
    pthread_rwlock_unlock(&gate);
}

AllowFork::~AllowFork() {
  if (suspended_)
    pthread_rwlock_rdlock(&gate);
  delays = suspended_;
}

std::uint32_t forkGeneration() { return generation; }

Interruptible::Interruptible(std::function<bool()> shouldStop)
    : shouldStop_(std::move(shouldStop)), outer_(std::exchange(innermost, this)) {}

Interruptible::~Interruptible() { innermost = outer_; }

void Interruptible::poll() {
  if (!isStopped_ && coarseMilliseconds() >= nextPoll_) {
    if (nextPoll_) {
      AllowFork pause;
      isStopped_ = shouldStop_();
    }
    nextPoll_ = coarseMilliseconds() + pollMilliseconds;
  }
  if (isStopped_)
    fail(StatusCode::CheckFailed, "interrupted");
}

} // namespace atenc::runtime
