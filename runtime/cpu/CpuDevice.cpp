#include "runtime/cpu/CpuDevice.h"

#include "runtime/core/Memory.h"
#include "runtime/core/Recycling.h"
#include "runtime/cpu/Image.h"
#include "runtime/cpu/KernelAbi.h"
#include "runtime/cpu/ThreadPool.h"

#include <algorithm>
#include <cstring>
#include <exception>
#include <mutex>

namespace atenc::runtime::cpu {
namespace {

/// With less work than this, a thread costs more to reach than it saves.
constexpr std::int64_t minCyclesPerThread = 5'000;
/// Smaller chunks even out the threads' finishing times, but each costs a call and an atomic.
constexpr std::int64_t cyclesPerChunk = 25'000;

KernelFailure runTasks(const PhaseCall &call, std::int64_t begin, std::int64_t end) {
  // It stays with its thread, and so in that core's cache, from one kernel to the next.
  thread_local GrowingBlock threadScratch;
  void *scratch = call.threadBytes ? threadScratch.reserve(device(), call.threadBytes) : nullptr;
  KernelFailure failure;
  reinterpret_cast<KernelFunction>(call.entry)(call.buffers, call.sizes, begin, end,
                                               call.sharedScratch, scratch, &failure);
  return failure;
}

/// One phase on several threads.
class ParallelPhase final : public ThreadPool::Work {
public:
  explicit ParallelPhase(const PhaseCall &call) : call_(call) {}

  void run(std::int64_t begin, std::int64_t end) noexcept override {
    try {
      KernelFailure failure = runTasks(call_, begin, end);
      if (!failure.check)
        return;
      std::scoped_lock lock(mutex_);
      if (!failure_.check || begin < failedAt_) {
        failure_ = failure;
        failedAt_ = begin;
      }
    } catch (...) {
      std::scoped_lock lock(mutex_);
      error_ = std::current_exception();
    }
  }

  KernelFailure outcome() const {
    if (error_)
      std::rethrow_exception(error_);
    return failure_;
  }

private:
  const PhaseCall call_;
  std::mutex mutex_;
  KernelFailure failure_;
  std::int64_t failedAt_ = 0;
  std::exception_ptr error_;
};

KernelFailure runPhase(const PhaseCall &call, int maxThreads) {
  std::int64_t useful = std::min(call.tasks, call.cycles / minCyclesPerThread);
  if (useful < 2 || maxThreads == 1)
    return runTasks(call, 0, call.tasks);
  ThreadPool &pool = ThreadPool::shared();
  auto threads = std::min<std::int64_t>(useful, maxThreads ? maxThreads : pool.cpuCount());
  auto chunks = std::clamp<std::int64_t>(call.cycles / threads / cyclesPerChunk, 2, 8);
  ParallelPhase phase(call);
  pool.run(phase, call.tasks, static_cast<int>(threads), static_cast<int>(chunks));
  return phase.outcome();
}

/// Does everything at once.
class CpuQueue final : public Queue {
public:
  void begin(const RunOptions &options, Profile *) override { threads_ = options.threads; }
  void end() noexcept override {}

  std::shared_ptr<void> allocate(std::int64_t bytes) override { return allocateRecycled(bytes); }
  void upload(void *to, const void *from, std::int64_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(void *to, const void *from, std::int64_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  std::optional<FailedCheck> launch(const PhaseCall &call) override {
    KernelFailure failure = runPhase(call, threads_);
    if (!failure.check)
      return std::nullopt;
    return FailedCheck{call.launch, static_cast<std::size_t>(failure.check - 1), failure.value,
                       failure.bound};
  }
  std::optional<FailedCheck> wait() override { return std::nullopt; }

private:
  int threads_ = 0;
};

class CpuDevice final : public Device {
public:
  std::shared_ptr<void> allocate(std::int64_t bytes) override { return allocateHost(bytes); }

  /// Uses the data where it lies, if it can.
  std::shared_ptr<void> placeConstant(const Blob &data, bool isState) override {
    if (!isState && reinterpret_cast<std::uintptr_t>(data.bytes.data()) % bytesOf(DType::F64) == 0)
      return {data.owner, data.bytes.data()};
    std::shared_ptr<void> copy = allocateHost(std::ssize(data.bytes));
    std::ranges::copy(data.bytes, static_cast<std::byte *>(copy.get()));
    return copy;
  }

  LoadedCode load(const Code &code) override { return loadImage(code); }
  std::unique_ptr<Queue> createQueue() override { return std::make_unique<CpuQueue>(); }
};

} // namespace

Device &device() {
  // Never destroyed, since an executable with static storage may be destroyed later.
  static auto *instance = new CpuDevice;
  return *instance;
}

} // namespace atenc::runtime::cpu
