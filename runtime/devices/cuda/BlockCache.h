#pragma once

#include "runtime/devices/cuda/Context.h"

#include <map>

namespace atenc::runtime::cuda {

/// The device memory of one queue. A block that is let go of, on any thread, is used again only on
/// the stream that it was made for, so later work is ordered after whatever still uses it.
class BlockCache : public std::enable_shared_from_this<BlockCache> {
public:
  explicit BlockCache(Context &context) : context_(context) {}

  /// Null if there is no room. It may outlive the cache.
  std::shared_ptr<void> tryAllocate(std::int64_t bytes, std::uint64_t streamId);

  // These free idle blocks, so all work that uses one must have been given to the driver.
  /// Frees those that have long been idle, if the last run needed new ones.
  void startRun();
  void freeIdle(std::uint64_t idleSince = ~std::uint64_t{0});

private:
  /// The stream, the size and the address. Taking the lowest address gives equal runs equal blocks,
  /// so a graph needs no update.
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
