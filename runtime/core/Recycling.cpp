#include "runtime/core/Recycling.h"

#include "runtime/core/Memory.h"
#include "runtime/core/Pool.h"

#include <algorithm>
#include <bit>

namespace atenc::runtime {
namespace {

constexpr std::int64_t hugePage = 2 << 20;

/// Room for `capacity` bytes, of which the first `used` are on huge pages as far as they fill them.
std::shared_ptr<void> allocateOnHugePages(std::int64_t capacity, std::int64_t used) {
  if (used < hugePage)
    return allocateHost(capacity);
  std::shared_ptr<void> memory = allocateHost(capacity + hugePage);
  std::byte *start = static_cast<std::byte *>(memory.get()) +
                     (-reinterpret_cast<std::uintptr_t>(memory.get()) % hugePage);
  preferHugePages({start, static_cast<std::size_t>(used)});
  return {memory, start};
}

std::atomic<std::int64_t> idleBytes = 0;

/// Capacities are powers of two, so that a block serves many sizes. The rest is never touched.
struct Block {
  explicit Block(std::int64_t bytes)
      : capacity(static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(bytes))),
        memory(allocateOnHugePages(capacity, bytes)) {}
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;
  ~Block() { setIdle(false); }

  void setIdle(bool idle) {
    if (idle != isIdle)
      idleBytes += idle ? capacity : -capacity;
    isIdle = idle;
  }

  std::int64_t capacity;
  std::shared_ptr<void> memory;
  bool isIdle = false;
  /// Holds the reference counts of the pointer that is handed out.
  alignas(std::max_align_t) std::array<std::byte, 64> counts{};
};

using Pools = std::array<Pool<Block>, std::bit_width<std::uint64_t>(maxIdleBytes)>;

Pools &pools() {
  // Never destroyed, since a tensor with static storage may be destroyed later.
  static auto *instance = new Pools;
  return *instance;
}

Pool<Block> &poolFor(std::int64_t bytes) {
  return pools()[std::bit_width<std::uint64_t>(bytes - 1)];
}

void giveBack(Block *block) {
  // What is kept may be of sizes that nothing asks for any more.
  if (idleBytes + block->capacity > maxIdleBytes)
    freeIdleBlocks();
  block->setIdle(true);
  Pool<Block>::Lease returning(block, {&poolFor(block->capacity)});
}

/// Puts a `shared_ptr`'s counts in the block, which goes back when they are destroyed.
template <typename T>
struct CountsIn {
  using value_type = T; // NOLINT(readability-identifier-naming)

  explicit CountsIn(Block *block) : block(block) {}
  template <typename Other>
  explicit CountsIn(const CountsIn<Other> &other) : block(other.block) {}
  bool operator==(const CountsIn &) const = default;

  T *allocate(std::size_t) {
    static_assert(sizeof(T) <= sizeof block->counts);
    return reinterpret_cast<T *>(block->counts.data());
  }
  void deallocate(T *, std::size_t) { giveBack(block); }

  Block *block;
};

} // namespace

std::shared_ptr<void> allocateRecycled(std::int64_t bytes) {
  if (bytes < 0 || bytes > maxIdleBytes) {
    std::shared_ptr<void> memory = allocateHost(bytes);
    preferHugePages({static_cast<std::byte *>(memory.get()), static_cast<std::size_t>(bytes)});
    return memory;
  }
  bytes = std::max(bytes, alignment);
  Block *block = poolFor(bytes).take(bytes).release();
  block->setIdle(false);
  return {block->memory.get(), [](void *) {}, CountsIn<void>(block)};
}

void freeIdleBlocks() {
  for (Pool<Block> &pool : pools())
    pool.clear();
}

} // namespace atenc::runtime
