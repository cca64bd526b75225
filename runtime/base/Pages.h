#pragma once

#include "runtime/base/Files.h"

#include <cstdint>
#include <vector>

/// Host memory that becomes resident only where it is written. Functions throw `Error`.
namespace atenc::runtime {

/// Zeroed memory, aligned to 64 bytes. If it is large, it has pages of its own.
Blob allocateZeros(std::uint64_t bytes);

/// Memory that the caller is about to fill. If it is large, it is on huge pages, which halve the
/// time for that, and freeing it returns it to the system at once.
Blob allocateToFill(std::uint64_t bytes);

bool isAllZero(std::span<const std::byte> bytes);

/// Makes `to` equal `from`, which is as long, and writes only to the pages that differ.
void copyChangedPages(std::span<const std::byte> from, std::span<std::byte> to);

/// Frees the whole pages in `bytes`, which then read as zeros. Does nothing unless `owner` has
/// pages from this header's functions.
void discardPages(std::span<std::byte> bytes, const std::shared_ptr<void> &owner);

/// A pattern for blocks of memory, which share its pages until they write to them.
class CopyOnWrite {
public:
  struct Piece {
    std::int64_t offset = 0;
    Blob data;
  };

  /// A block has `bytes` bytes: the pieces, in ascending order, and zeros elsewhere.
  CopyOnWrite(std::int64_t bytes, std::vector<Piece> pieces);

  /// Any thread may call it.
  Blob newBlock() const;

private:
  std::int64_t bytes_;
  /// Pieces that are small enough to copy into each block.
  std::vector<Piece> copied_;
  /// Otherwise a file in memory holds the first `sharedBytes_` of a block.
  std::shared_ptr<const int> file_;
  std::int64_t sharedBytes_ = 0;
};

} // namespace atenc::runtime
