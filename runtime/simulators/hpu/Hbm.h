#pragma once

#include "runtime/base/Files.h"

#include <map>
#include <mutex>

namespace atenc::runtime::hpu {

/// The device's memory. Its addresses are none of the host's, so a host that follows one faults.
/// Any thread may call it, and it must outlive its blocks. Methods throw `Error`.
class Hbm {
public:
  /// A block takes none of the host's memory until `dataAt` is asked for it.
  std::shared_ptr<void> allocate(std::int64_t bytes);
  /// A block that starts as `data`. Unless it `isWritten`, the simulator keeps no copy.
  std::shared_ptr<void> place(const Blob &data, bool isWritten);

  /// Refuses a range that does not lie inside one block.
  void expectInside(const void *base, std::int64_t offset, std::int64_t bytes);
  /// Where the simulator keeps such a range.
  std::byte *dataAt(const void *base, std::int64_t offset, std::int64_t bytes);

  std::int64_t bytesInUse();

private:
  struct Block {
    std::int64_t bytes = 0;
    /// The second is what the first starts as, if that has yet to be made.
    Blob data, initial;
  };
  using Blocks = std::map<std::uint64_t, Block>;

  std::shared_ptr<void> add(Block block);
  Blocks::value_type &blockOf(const void *base, std::int64_t offset, std::int64_t bytes);

  /// Not canonical on x86-64. Addresses are never used twice, so a stale one is refused.
  static constexpr std::uint64_t firstAddress = std::uint64_t{1} << 62;

  std::mutex mutex_;
  Blocks blocks_;
  std::uint64_t next_ = firstAddress;
  std::int64_t bytesInUse_ = 0;
};

} // namespace atenc::runtime::hpu
