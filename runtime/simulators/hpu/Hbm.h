#pragma once

#include "runtime/base/Files.h"

#include <map>
#include <mutex>

namespace atenc::runtime::hpu {

/// The simulated device memory. Its addresses are invalid on the host, so dereferencing one faults.
/// Any thread may call it, and it must outlive its blocks. Methods throw `Error`.
class Hbm {
public:
  /// Host memory backs the block only from the first `dataAt` on it.
  std::shared_ptr<void> allocate(std::int64_t bytes);
  /// A block initialised with `data`. Unless `isWritten`, it aliases `data` instead of copying it.
  std::shared_ptr<void> place(const Blob &data, bool isWritten);

  /// Refuses a range that does not lie inside one block.
  void expectInside(const void *base, std::int64_t offset, std::int64_t bytes);
  /// The host memory that backs a range, which must lie inside one block.
  std::byte *dataAt(const void *base, std::int64_t offset, std::int64_t bytes);

  std::int64_t bytesInUse();

private:
  struct Block {
    std::int64_t bytes = 0;
    /// `data` is allocated lazily, and then initialised from `initial`.
    Blob data, initial;
  };
  using Blocks = std::map<std::uint64_t, Block>;

  std::shared_ptr<void> add(Block block);
  Blocks::value_type &blockOf(const void *base, std::int64_t offset, std::int64_t bytes);

  /// A non-canonical address on x86-64. Addresses are never reused, so a stale one is refused.
  static constexpr std::uint64_t firstAddress = std::uint64_t{1} << 62;

  std::mutex mutex_;
  Blocks blocks_;
  std::uint64_t next_ = firstAddress;
  std::int64_t bytesInUse_ = 0;
};

} // namespace atenc::runtime::hpu
