#pragma once

#include "runtime/core/Pool.h"
#include "runtime/core/Program.h"

namespace atenc::runtime {

struct LoadedCode {
  /// The device's handle for each of `Code::entries`, valid while `owner` lives.
  std::vector<void *> entries;
  std::shared_ptr<void> owner;
};

/// One phase of a launch, with every size and address known.
struct PhaseCall {
  void *entry = nullptr;
  /// At least 1.
  std::int64_t tasks = 0;
  std::int64_t cycles = 0;
  void *const *buffers = nullptr;
  const std::int64_t *sizes = nullptr;
  void *sharedScratch = nullptr;
  std::int64_t threadBytes = 0;
  /// As `RunOptions::threads`.
  int threads = 0;
};

struct FailedCheck {
  /// A position in `Launch::checks`.
  std::size_t check = 0;
  std::int64_t value = 0, bound = 0;
};

class Device;

/// Device memory that grows to the largest size asked of it. Growing loses the contents.
class GrowingBlock {
public:
  std::byte *reserve(Device &device, std::int64_t bytes) {
    if (bytes > bytes_)
      grow(device, bytes);
    return static_cast<std::byte *>(memory_.get());
  }

private:
  void grow(Device &device, std::int64_t bytes);

  std::shared_ptr<void> memory_;
  std::int64_t bytes_ = -1;
};

/// The memory that one run needs only while it lasts.
struct Workspace {
  GrowingBlock arena, sharedScratch;
};

/// What the plan interpreter needs of a target. Any thread may call it. Methods throw `Error`.
class Device {
public:
  /// The device that runs code compiled for `target`. It lasts as long as the process.
  static Device &forTarget(std::string_view target);

  virtual ~Device() = default;

  /// Aligned to 64 bytes, and not initialised.
  virtual std::shared_ptr<void> allocate(std::int64_t bytes) = 0;
  virtual LoadedCode load(const Code &code) = 0;
  /// Runs every task, and reports the failure of the lowest range of tasks that had one.
  virtual std::optional<FailedCheck> launch(const PhaseCall &call) = 0;

  /// Shared by all programs, so that hundreds of them run in turn hold one arena between them.
  Pool<Workspace> &workspaces() { return workspaces_; }

private:
  Pool<Workspace> workspaces_;
};

} // namespace atenc::runtime
