#pragma once

#include "runtime/devices/cuda/Blas.h"

#include <functional>
#include <mutex>
#include <vector>

namespace atenc::runtime::cuda {

/// What stands behind a device: NVIDIA's libraries, or the emulator.
struct Platform {
  /// Throws `Error`.
  std::function<Driver()> loadDriver;
  std::function<const blas::Library *()> loadBlas;
  /// Set only for an emulator. Starts counting, and returns a function that reports the activity
  /// since then.
  std::function<std::function<std::string()>()> startReport;

  bool isEmulated() const { return startReport != nullptr; }
};

/// The primary context of the first GPU, which PyTorch uses too. Any thread may call it, with the
/// context current unless a method says otherwise. Methods throw `Error`.
class Context {
public:
  /// A scope guard: makes the context current on this thread, and then restores the previous one.
  class Current {
  public:
    explicit Current(const Context &context) noexcept;
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;
    ~Current();

  private:
    const Driver &driver_;
    bool isPushed_;
  };

  /// Throws, with the reason, if there is no GPU that atenc can use.
  explicit Context(Platform platform);

  const Platform platform;
  const Driver driver;
  /// Such as `NVIDIA H100`.
  std::string name;

  /// Throws on failure, with the message "cannot <action>".
  void check(Outcome outcome, const char *action) const {
    if (outcome != Outcome::Success)
      failWith(outcome, action);
  }

  /// Allocates directly from the driver; null if out of memory. The memory, like a module, may be
  /// released at any time on any thread, which then synchronises with the GPU.
  std::shared_ptr<void> tryAllocate(std::int64_t bytes);
  [[noreturn]] void failToAllocate(std::int64_t bytes) const;
  std::shared_ptr<OpaqueModule> loadModule(const std::string &ptx);
  Owned<Stream> createStream() const;
  Owned<Event> createEvent(unsigned flags = 0) const;

  struct Location {
    MemoryType type = MemoryType::Pageable;
    int device = 0;
  };
  Location locate(const void *pointer) const;

  /// Captures into a CUDA graph the work that `enqueue` submits to the stream that it is given.
  Owned<Graph> capture(const std::function<void(Stream)> &enqueue);
  /// Waits for all streams.
  void finishAllWork() noexcept;

  /// Both null if cuBLASLt is absent, or does not work with this driver.
  std::pair<const blas::Library *, blas::Handle> blas();

private:
  [[noreturn]] void failWith(Outcome outcome, const std::string &action,
                             const std::string &details = "") const;

  ContextHandle handle_ = nullptr;
  /// Excludes `finishAllWork` during a capture, which synchronising the context would invalidate.
  std::mutex captureMutex_;
  Owned<Stream> captureStream_{nullptr, nullptr};
  std::once_flag blasLoaded_;
  std::pair<const blas::Library *, blas::Handle> blas_{};
};

} // namespace atenc::runtime::cuda
