#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace atenc::runtime::cpu {

/// Work-stealing threads that serve one caller at a time, and last as long as the process. Each
/// thread, the caller included, starts on its own contiguous share of the tasks, so it reuses the
/// data that it wrote in the previous kernel. It then steals from the others, so nobody waits for a
/// worker that has yet to start.
class ThreadTeam {
public:
  class Work {
  public:
    /// The range is never empty.
    virtual void run(std::int64_t begin, std::int64_t end) noexcept = 0;

  protected:
    ~Work() = default;
  };

  /// Runs `tasks` tasks, at least 1, on up to `threads` threads.
  void run(Work &work, std::int64_t tasks, int threads, int chunksPerThread);

private:
  static constexpr int maxThreads = 256;
  /// Alignment against false sharing: two cache lines, since processors fetch them in pairs.
  static constexpr int apart = 128;

  /// Lets one thread wait for a condition, spinning at first and then asleep.
  class Sleeper {
  public:
    template <typename Condition>
    void waitUntil(Condition holds);
    /// Call after making the condition hold, and a sequentially consistent fence.
    void wake();

  private:
    std::atomic<std::uint32_t> asleep_ = 0;
  };

  /// The chunks of a share that nobody has claimed: its owner takes the front, thieves the back.
  struct alignas(8) Unclaimed {
    std::uint16_t front = 0, back = 0;
    /// The job's thread count, so that a straggler from the previous job cannot exceed it.
    std::int32_t threads = 0;
  };

  struct alignas(apart) Share {
    std::atomic<Unclaimed> unclaimed{Unclaimed{0, 0, 0}};
    Sleeper owner;
  };

  /// A worker may read the job only while it holds an unfinished chunk; otherwise it may change.
  struct Job {
    Work *work = nullptr;
    std::int64_t tasks = 0, chunks = 0;
  };

  int hire(int threads);
  void start(int thread);
  [[noreturn]] void serve(int thread);
  void takePart(int thread, int threads);
  void drain(int share, int thread);

  /// Including the caller, who is thread 0.
  int threads_ = 1;
  alignas(apart) Job job_;
  alignas(apart) std::atomic<int> unfinishedChunks_ = 0;
  std::array<Share, maxThreads> shares_;
};

} // namespace atenc::runtime::cpu
