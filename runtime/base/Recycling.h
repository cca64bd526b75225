#pragma once

#include <cstdint>
#include <memory>

/// Host memory that runs take and give back again and again. The C library returns large blocks to
/// the kernel, so each run would fault on every page of them.
namespace atenc::runtime {

/// The most that is kept for reuse, in the whole process.
inline constexpr std::int64_t maxIdleBytes = 256 << 20;

/// As `allocateHost`, but from a block that was freed earlier if there is one, and on huge pages if
/// it is large. It takes no lock.
std::shared_ptr<void> allocateRecycled(std::int64_t bytes);

/// Frees the blocks that are kept.
void freeIdleBlocks();

} // namespace atenc::runtime
