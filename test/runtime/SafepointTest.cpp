#include "runtime/base/Error.h"
#include "runtime/base/SafepointMutex.h"
#include "runtime/base/Safepoints.h"

#include <gtest/gtest.h>
#include <latch>
#include <mutex>
#include <unistd.h>

namespace atenc::runtime {
namespace {

TEST(Safepoint, ForkSeesNoWorkHalfDoneAndNoMutexHeld) {
  SafepointMutex mutex;
  std::atomic<bool> isBetweenSafepoints = false;
  std::latch started(1);
  std::jthread worker([&](const std::stop_token &stop) {
    DelayFork delay;
    std::scoped_lock lock(mutex);
    started.count_down();
    while (!stop.stop_requested()) {
      isBetweenSafepoints = true;
      usleep(1000);
      isBetweenSafepoints = false;
      safepoint();
    }
  });
  started.wait();
  auto child = [&] {
    alarm(60);
    DelayFork delay;
    std::scoped_lock lock(mutex);
    _exit(isBetweenSafepoints);
  };
  for (int i = 0; i < 5; ++i)
    EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "");
}

TEST(Safepoint, ThreadThatDelaysForksMayForkItself) {
  DelayFork delay;
  EXPECT_EXIT(_exit(0), ::testing::ExitedWithCode(0), "");
}

TEST(Safepoint, InterruptionLastsAsLongAsItsScope) {
  {
    int questions = 0;
    Interruptible interruptible([&] { return ++questions == 2; });
    while (guarded(safepoint))
      usleep(1000);
    EXPECT_EQ(guarded(safepoint).message(), "interrupted");
    EXPECT_EQ(questions, 2);
  }
  EXPECT_TRUE(guarded(safepoint).ok());
}

TEST(SafepointMutex, ExcludesOtherThreads) {
  SafepointMutex mutex;
  int count = 0;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread)
      threads.emplace_back([&] {
        for (int i = 0; i < 10'000; ++i) {
          std::scoped_lock lock(mutex);
          ++count;
        }
      });
  }
  EXPECT_EQ(count, 40'000);
}

TEST(SafepointMutex, WaitCanBeInterrupted) {
  SafepointMutex mutex;
  std::scoped_lock lock(mutex);
  std::jthread waiter([&] {
    Interruptible interruptible([] { return true; });
    EXPECT_EQ(guarded([&] { mutex.lock(); }).message(), "interrupted");
  });
}

} // namespace
} // namespace atenc::runtime
