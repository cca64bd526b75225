#include "runtime/base/SafepointMutex.h"

#include "runtime/base/Error.h"
#include "runtime/base/Safepoints.h"

#include <ctime>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace atenc::runtime {

void SafepointMutex::lock() {
  while (true) {
    std::uint32_t here = forkGeneration() + 1;
    if (lockedIn_.exchange(here) != here)
      break;
    if (holder_.load(std::memory_order_relaxed) == std::this_thread::get_id())
      fail(StatusCode::InvalidArgument,
           "cannot start a call while this thread is in the middle of another to the same program");
    safepoint();
    AllowFork pause;
    constexpr timespec untilNextSafepoint{.tv_nsec = 50'000'000};
    ++waiters_;
    syscall(SYS_futex, &lockedIn_, FUTEX_WAIT_PRIVATE, here, &untilNextSafepoint);
    --waiters_;
  }
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

void SafepointMutex::unlock() {
  holder_.store({}, std::memory_order_relaxed);
  lockedIn_ = 0;
  if (waiters_)
    syscall(SYS_futex, &lockedIn_, FUTEX_WAKE_PRIVATE, 1);
}

} // namespace atenc::runtime
