#pragma once

#include "runtime/devices/cuda/Context.h"

#include <map>

namespace atenc::runtime::cuda {

/// A caching allocator for one queue's device memory. A block, which any thread may release, is
/// reused only on the stream that it was allocated for, so stream order protects pending uses.
class BlockCache : public std::enable_shared_from_this<BlockCache> {
public:
  explicit BlockCache(Context &context) : context_(context) {}

  /// Null if the GPU is out of memory. The block may outlive the cache.
  std::shared_ptr<void> tryAllocate(std::int64_t bytes, std::uint64_t streamId);

  // These two free idle blocks, so all work that uses one must already be submitted to the driver.
  /// If the last run had to allocate, frees the blocks that have been idle for many runs.
  void startRun();
  void freeIdle(std::uint64_t idleSince = ~std::uint64_t{0});

private:
  /// (stream, size, address). Always reusing the lowest address gives identical runs identical
  /// pointers, so a CUDA graph needs no update.
  using Key = std::tuple<std::uint64_t, std::int64_t, Address>;
  struct Idle {
    std::shared_ptr<void> memory;
    std::uint64_t since = 0;
  };

  std::shared_ptr<void> takeIdle(std::uint64_t streamId, std::int64_t bytes);

  Context &context_;
  std::mutex mutex_;
  std::map<Key, Idle> idle_;
  std::uint64_t run_ = 0;
  bool hasGrown_ = false;
};

} // namespace atenc::runtime::cuda
