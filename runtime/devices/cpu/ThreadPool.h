#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace atenc::runtime::cpu {

/// The worker threads of the process. Each thread, the caller among them, starts on its own
/// contiguous share of the tasks, so that it meets the data that it wrote in the kernel before.
/// It then steals from the others, so that nobody waits for a worker that has yet to start.
class ThreadPool {
public:
  class Work {
  public:
    /// The range is never empty.
    virtual void run(std::int64_t begin, std::int64_t end) noexcept = 0;

  protected:
    ~Work() = default;
  };

  /// It lasts as long as the process, and the child of a `fork` gets a new one.
  static ThreadPool &shared();

  /// The number of threads that the process can run at once.
  int cpuCount() const { return cpuCount_; }

  /// Runs `tasks` tasks, at least 1, on up to `threads` threads. While the pool serves another
  /// caller, this one works alone instead of waiting.
  void run(Work &work, std::int64_t tasks, int threads, int chunksPerThread);

private:
  static constexpr int maxThreads = 256;
  /// Two cache lines, which processors fetch together.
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
    /// Of the job, so that a worker that is late from the job before cannot join uninvited.
    std::int32_t threads = 0;
  };

  struct alignas(apart) Share {
    std::atomic<Unclaimed> unclaimed{Unclaimed{0, 0, 0}};
    Sleeper owner;
  };

  /// Only a thread that holds an unfinished chunk may read it, since only then can it not change.
  struct Job {
    Work *work = nullptr;
    std::int64_t tasks = 0, chunks = 0;
  };

  ThreadPool();

  int hire(int threads);
  void start(int thread);
  [[noreturn]] void serve(int thread);
  void takePart(int thread, int threads);
  void drain(int share, int thread);

  int cpuCount_;
  alignas(apart) std::atomic<bool> busy_ = false;
  /// Including the caller, who is thread 0.
  int threads_ = 1;
  alignas(apart) Job job_;
  alignas(apart) std::atomic<int> unfinishedChunks_ = 0;
  std::array<Share, maxThreads> shares_;
};

} // namespace atenc::runtime::cpu
