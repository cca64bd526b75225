#include "runtime/devices/cuda/BlockCache.h"

#include <bit>
#include <utility>

namespace atenc::runtime::cuda {
namespace {

/// Enough for a model that graph breaks split into hundreds of programs.
constexpr std::uint64_t runsToKeepIdle = 1024;

/// Rounds up to one of eight size classes per power of two, so dynamic sizes share a few blocks.
std::int64_t sizeClassOf(std::int64_t bytes) {
  std::uint64_t step = std::max<std::uint64_t>(std::bit_floor<std::uint64_t>(bytes) / 8, 512);
  return bytes >> 62 ? bytes : static_cast<std::int64_t>((bytes + step - 1) / step * step);
}

} // namespace

std::shared_ptr<void> BlockCache::takeIdle(std::uint64_t streamId, std::int64_t bytes) {
  std::scoped_lock lock(mutex_);
  auto found = idle_.lower_bound({streamId, bytes, 0});
  if (found == idle_.end() || found->first >= Key{streamId, bytes + 1, 0})
    return nullptr;
  return std::move(idle_.extract(found).mapped().memory);
}

std::shared_ptr<void> BlockCache::tryAllocate(std::int64_t bytes, std::uint64_t streamId) {
  // No padding under the emulator, so that it detects even a one-byte overrun.
  if (!context_.platform.isEmulated())
    bytes = sizeClassOf(bytes);
  std::shared_ptr<void> memory = takeIdle(streamId, bytes);
  if (!memory) {
    hasGrown_ = true;
    memory = context_.tryAllocate(bytes);
  }
  if (!memory)
    return nullptr;
  Key key{streamId, bytes, addressOf(memory.get())};
  return {memory.get(), [owner = weak_from_this(), key, memory](void *) mutable {
            std::shared_ptr<void> block = std::move(memory);
            if (std::shared_ptr<BlockCache> cache = owner.lock()) {
              std::scoped_lock lock(cache->mutex_);
              cache->idle_[key] = {std::move(block), cache->run_};
            }
          }};
}

void BlockCache::startRun() {
  if (std::exchange(hasGrown_, false) && run_ > runsToKeepIdle)
    freeIdle(run_ - runsToKeepIdle);
  std::scoped_lock lock(mutex_);
  ++run_;
}

void BlockCache::freeIdle(std::uint64_t idleSince) {
  std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [&](const auto &block) { return block.second.since <= idleSince; });
}

} // namespace atenc::runtime::cuda
