#include "tools/common/Progress.h"

#include "runtime/base/Error.h"

#include <condition_variable>
#include <iostream>
#include <unistd.h>

namespace atenc::tools {
namespace {

constexpr std::string_view eraseLine = "\r\x1b[K";

bool isOnTerminal() {
  const char *kind = std::getenv("TERM");
  // A job in the background would write over what the user is typing.
  return tcgetpgrp(STDERR_FILENO) == getpgrp() && kind && std::string_view(kind) != "dumb";
}

void tick(const std::stop_token &stop, const std::string &activity) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  auto next = std::chrono::steady_clock::now();
  int seconds = 0;
  do {
    std::cerr << concat(eraseLine, activity, "...", seconds ? concat(" ", seconds, " s") : "");
    ++seconds;
    next += std::chrono::seconds(1);
  } while (!alarm.wait_until(lock, stop, next, [&] { return stop.stop_requested(); }));
  std::cerr << eraseLine;
}

} // namespace

Progress::Progress(const std::string &activity) {
  if (isOnTerminal())
    ticker_ = std::jthread(tick, activity);
}

} // namespace atenc::tools
