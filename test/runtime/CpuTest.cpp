#include "runtime/base/CpuCount.h"
#include "runtime/devices/cpu/Features.h"
#include "runtime/devices/cpu/ThreadPool.h"
#include "test/runtime/Fixture.h"
#include <latch>
#include <set>
#include <thread>
#include <unistd.h>

namespace atenc::runtime::testing {
namespace {

using enum StatusCode;

using cpu::ThreadPool;

class Tasks final : public ThreadPool::Work {
public:
  explicit Tasks(std::function<void(std::int64_t)> body) : body_(std::move(body)) {}

  void run(std::int64_t begin, std::int64_t end) noexcept override {
    EXPECT_LT(begin, end);
    for (std::int64_t task = begin; task < end; ++task)
      body_(task);
  }

private:
  std::function<void(std::int64_t)> body_;
};

void parallelFor(int count, int threads, int chunks, std::function<void(std::int64_t)> body) {
  Tasks tasks(std::move(body));
  ThreadPool::Lease().run(tasks, count, threads, chunks);
}

/// Returns only if that many threads are at work together.
void meet(int threads) {
  std::latch everyone(threads);
  parallelFor(threads, threads, 1, [&](std::int64_t) { everyone.arrive_and_wait(); });
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (int trial = 0; trial < 3000; ++trial) {
    std::vector<int> visits(1 + trial % 97);
    parallelFor(1 + trial % 97, 1 + trial % 5, 1 + trial % 8, [&](std::int64_t i) { ++visits[i]; });
    ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
  }
}

TEST(ThreadPool, WakesSleepersAndKeepsToTheLimit) {
  for (int trial = 0; trial < 20; ++trial) {
    meet(4);
    std::vector<int> threads(64);
    parallelFor(64, 2, 8, [&](std::int64_t i) {
      threads[i] = gettid();
      std::this_thread::yield();
    });
    ASSERT_LE(std::set(threads.begin(), threads.end()).size(), 2U);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

TEST(ThreadPool, StealsFromAThreadThatIsStuck) {
  std::latch others(7);
  std::atomic<int> done = 0;
  parallelFor(8, 2, 4, [&](std::int64_t task) {
    task == 0 ? others.wait() : others.count_down();
    ++done;
  });
  EXPECT_EQ(done, 8);
}

TEST(ThreadPool, ASecondCallerDoesNotWait) {
  std::atomic<int> done = 0;
  parallelFor(2, 2, 1, [&](std::int64_t) {
    std::jthread second([&] { parallelFor(5, 2, 1, [&](std::int64_t) { ++done; }); });
  });
  EXPECT_EQ(done, 10);
}

TEST(ThreadPool, CallersDivideTheThreadsAndEachGetsSeveral) {
  int threads = 4 * ThreadPool::shared().cpuCount() + 1;
  ThreadPool::Lease first;
  EXPECT_EQ(first.allowedThreads(threads), threads);
  {
    ThreadPool::Lease second;
    EXPECT_EQ(first.allowedThreads(threads), threads / 2 + 1);
    EXPECT_EQ(second.allowedThreads(threads), threads / 2);
    // Returns only if both callers have two threads at the same time.
    std::latch everyone(4);
    Tasks meeting([&](std::int64_t) { everyone.arrive_and_wait(); });
    std::jthread other([&] { second.run(meeting, 2, 2, 1); });
    first.run(meeting, 2, 2, 1);
  }
  EXPECT_EQ(first.allowedThreads(threads), threads);
}

TEST(ThreadPool, WorksInTheChildOfAFork) {
  meet(3);
  auto child = [] {
    alarm(60);
    meet(3);
    _exit(0);
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
}

TEST(CpuDevice, KeepsACheapPhaseOnTheCaller) {
  Builder b;
  b.launch("echoThread", {b.output({20'000}, DType::I64)}, 20'000).phases[0].cycles = 9'000;
  EXPECT_THAT(valuesOf<std::int64_t>(b.run({}, {.threads = 4})[0]), ::testing::Each(gettid()));
}

TEST(Image, EachLoadKeepsItsOwnCodeAndNoDescriptor) {
  auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  std::ptrdiff_t before = descriptors();
  std::vector<Executable> loaded;
  for (int i = 0; i < 20; ++i) {
    Builder b;
    b.program.code.image = mapFile(i % 2 ? ATENC_KERNELS_2 : ATENC_KERNELS_1);
    b.launch("echoImage", {b.output({}, DType::I64)}, 1);
    loaded.push_back(b.load());
  }
  EXPECT_EQ(descriptors(), before);
  for (int i = 0; i < 20; ++i)
    EXPECT_THAT(valuesOf<std::int64_t>(orThrow(loaded[i].run({}))[0]), ElementsAre(1 + i % 2));
}

TEST(Image, RefusesMissingKernelsAndOtherBytes) {
  Builder b = adder({2});
  b.program.code.entries[0] = "subtract";
  EXPECT_THAT(b.loadStatus(), fails(InvalidModel, "no kernel 'subtract'"));
  b.program.code.image.bytes[0] = {};
  EXPECT_THAT(b.loadStatus(), fails(InvalidModel, "cannot load the code"));
}

#ifdef __x86_64__
TEST(Image, NamesTheFeaturesThatTheHostLacks) {
  Builder b = adder({2});
  b.program.code.features = {"sse2", "some-tuning-flag"};
  EXPECT_TRUE(b.loadStatus().ok());
  // No processor has both.
  const char *absent = __builtin_cpu_supports("xop") ? "avx512f" : "xop";
  b.program.code.features.emplace_back(absent);
  EXPECT_THAT(b.runStatus({}), fails(InvalidArgument, concat("lacks: ", absent, ";")));
}

TEST(Features, AgreeWithTheCompilersOwnDetection) {
#define EXPECT_AGREES(name) EXPECT_EQ(cpu::hostLacks(name), !__builtin_cpu_supports(name)) << (name)
  EXPECT_AGREES("ssse3");
  EXPECT_AGREES("sse4.2");
  EXPECT_AGREES("sse4a");
  EXPECT_AGREES("popcnt");
  EXPECT_AGREES("avx2");
  EXPECT_AGREES("fma");
  EXPECT_AGREES("bmi2");
  EXPECT_AGREES("gfni");
  EXPECT_AGREES("avx512f");
  EXPECT_AGREES("avx512bw");
  EXPECT_AGREES("avx512bf16");
}
#endif

using CpuQuota = InFolder;

TEST_F(CpuQuota, IsTheLowestOfAllAncestorsRoundedUp) {
  write("proc/self/cgroup", "0::/outer/inner\n");
  write("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu::cpuQuota(folder), std::nullopt);
  write("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu::cpuQuota(folder), 3);
}

TEST_F(CpuQuota, ReadsVersionOneInAContainer) {
  write("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu::cpuQuota(folder), 2);
}

} // namespace
} // namespace atenc::runtime::testing
