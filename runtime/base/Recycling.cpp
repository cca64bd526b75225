#include "runtime/base/Recycling.h"

#include "runtime/base/Memory.h"
#include "runtime/base/Pool.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace atenc::runtime {
namespace {

/// Sizes are rounded up to four significant bits, so a block serves many sizes and wastes at most
/// an eighth. The padding does cost memory: malloc hands out pages that are already resident.
struct SizeClass {
  constexpr explicit SizeClass(std::int64_t bytes) {
    int shift = std::bit_width<std::uint64_t>(bytes - 1) - 4;
    std::int64_t leading = (bytes - 1) >> shift;
    capacity = (leading + 1) << shift;
    number = (8 * static_cast<std::int64_t>(shift)) + leading;
  }

  std::int64_t capacity, number;
};

std::atomic<std::int64_t> idleBytes = 0;

struct Block {
  explicit Block(std::int64_t capacity)
      : capacity(capacity), memory(allocateOnHugePages(capacity)) {}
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
  /// Storage for the control block of the `shared_ptr` that is handed out.
  alignas(std::max_align_t) std::array<std::byte, 64> counts{};
};

using Pools = std::array<Pool<Block>, SizeClass(maxIdleBytes).number + 1>;

Pools &pools() {
  // Never destroyed, since a tensor with static storage may be destroyed later.
  static auto *instance = new Pools;
  return *instance;
}

Pool<Block> &poolFor(std::int64_t bytes) { return pools()[SizeClass(bytes).number]; }

/// Frees about `bytes` of idle blocks to offset a new allocation, unless the cache is small.
void makeRoomFor(std::int64_t bytes) {
  constexpr std::int64_t fewBytes = 16 << 20;
  std::int64_t goal = std::max(fewBytes, idleBytes - bytes);
  for (Pool<Block> &pool : std::views::reverse(pools()))
    while (idleBytes > goal)
      if (std::unique_ptr<Block> freed{pool.takeIdle().release()}; !freed)
        break;
}

void giveBack(Block *block) {
  // Flush a full cache, since it may hold sizes that are no longer requested.
  if (idleBytes + block->capacity > maxIdleBytes)
    freeIdleBlocks();
  block->setIdle(true);
  Pool<Block>::Lease returning(block, {&poolFor(block->capacity)});
}

/// An allocator that puts a `shared_ptr`'s control block inside the `Block`. Deallocating the
/// control block returns the `Block` to its pool.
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
  if (bytes < 0 || bytes > maxIdleBytes)
    return allocateOnHugePages(bytes);
  bytes = SizeClass(std::max(bytes, alignment)).capacity;
  Block *block = poolFor(bytes).takeIdle().release();
  if (!block) {
    makeRoomFor(bytes);
    block = new Block(bytes);
  }
  block->setIdle(false);
  return {block->memory.get(), [](void *) {}, CountsIn<void>(block)};
}

void freeIdleBlocks() {
  for (Pool<Block> &pool : pools())
    pool.clear();
}

} // namespace atenc::runtime
