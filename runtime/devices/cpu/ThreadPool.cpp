#include "runtime/devices/cpu/ThreadPool.h"

#include "runtime/base/CpuCount.h"

#include <algorithm>
#include <pthread.h>

namespace atenc::runtime::cpu {
namespace {

std::atomic<ThreadPool *> current = nullptr;

/// A child has none of the workers, and may have been forked in the middle of a job.
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { current = nullptr; });

} // namespace

ThreadPool::ThreadPool() : cpuCount_(availableCpus()) {}

ThreadPool &ThreadPool::shared() {
  ThreadPool *pool = current.load(std::memory_order_acquire);
  if (pool)
    return *pool;
  std::unique_ptr<ThreadPool> fresh(new ThreadPool);
  return current.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

ThreadPool::Lease::Lease() : pool_(shared()) {
  ++pool_.callers_;
  while (seat_ < maxTeams && pool_.seats_[seat_].isTaken.exchange(true, std::memory_order_acquire))
    ++seat_;
}

ThreadPool::Lease::~Lease() {
  if (seat_ < maxTeams)
    pool_.seats_[seat_].isTaken.store(false, std::memory_order_release);
  --pool_.callers_;
}

int ThreadPool::Lease::allowedThreads(int wanted) const {
  if (seat_ == maxTeams)
    return 1;
  int callers = pool_.callers_.load(std::memory_order_relaxed);
  int cpus = std::max(pool_.cpuCount_, wanted);
  // The first seats get what does not divide evenly.
  int share = (cpus / callers) + (seat_ < cpus % callers ? 1 : 0);
  return std::clamp(share, 1, wanted ? wanted : cpus);
}

void ThreadPool::Lease::run(Work &work, std::int64_t tasks, int threads, int chunksPerThread) {
  if (threads < 2)
    return work.run(0, tasks);
  std::unique_ptr<ThreadTeam> &team = pool_.seats_[seat_].team;
  if (!team)
    team = std::make_unique<ThreadTeam>();
  team->run(work, tasks, threads, chunksPerThread);
}

} // namespace atenc::runtime::cpu
