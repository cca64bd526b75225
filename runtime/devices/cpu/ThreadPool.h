#pragma once

#include "runtime/devices/cpu/ThreadTeam.h"

#include <memory>

namespace atenc::runtime::cpu {

/// The process's threads. Callers that run at the same time get a team each, and divide the CPUs
/// evenly. The division is made anew for each job, so a caller that is left alone has them all.
class ThreadPool {
public:
  using Work = ThreadTeam::Work;

  /// It lasts as long as the process, and the child of a `fork` gets a new one.
  static ThreadPool &shared();

  /// The number of threads that the process can run at once.
  int cpuCount() const { return cpuCount_; }

  /// One caller's claim on the pool, for a series of jobs.
  class Lease {
  public:
    Lease();
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;
    ~Lease();

    /// How many threads this caller may have now, of the `wanted`. 0 wants one for each CPU.
    int allowedThreads(int wanted) const;

    /// As `ThreadTeam::run`, with no more `threads` than are allowed.
    void run(Work &work, std::int64_t tasks, int threads, int chunksPerThread);

  private:
    ThreadPool &pool_;
    /// The lowest that was free, or `maxTeams` if none was.
    int seat_ = 0;
  };

private:
  /// Further callers run on their own threads alone.
  static constexpr int maxTeams = 128;

  struct Seat {
    std::atomic<bool> isTaken = false;
    /// Made on first use.
    std::unique_ptr<ThreadTeam> team;
  };

  ThreadPool();

  int cpuCount_;
  std::atomic<int> callers_ = 0;
  std::array<Seat, maxTeams> seats_;
};

} // namespace atenc::runtime::cpu
