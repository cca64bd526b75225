#pragma once

#include <string>
#include <thread>

namespace atenc::tools {

/// While it lives, the terminal's last line says what is being done and for how long. It shows
/// nothing unless standard error is a terminal. Nothing else may print meanwhile.
class Progress {
public:
  explicit Progress(const std::string &activity);

private:
  std::jthread ticker_;
};

/// Returns `work()`, showing a `Progress` while it runs.
template <typename Work>
auto withProgress(const std::string &activity, const Work &work) {
  Progress progress(activity);
  return work();
}

} // namespace atenc::tools
