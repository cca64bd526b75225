#pragma once

#include <cstdint>
#include <memory>

/// A caching allocator for host memory that every run allocates and frees. malloc returns large
/// blocks to the OS, so without the cache each run would page-fault on all of them.
namespace atenc::runtime {

/// The cap on cached memory, for the whole process.
inline constexpr std::int64_t maxIdleBytes = 256 << 20;

/// As `allocateHost`, but from a block that was freed earlier if there is one, and on huge pages if
/// it is large. It takes no lock.
std::shared_ptr<void> allocateRecycled(std::int64_t bytes);

/// Frees the blocks that are kept.
void freeIdleBlocks();

} // namespace atenc::runtime
