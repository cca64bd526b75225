#pragma once

#include "atenc/DType.h"
#include "atenc/Sharding.h"

#include <algorithm>
#include <vector>

/// The collectives, on row-major host memory. All ranks call them together; they throw `Error`.
///
/// A transport only moves bytes. Reductions are made here, in the order of the ranks, so that every
/// rank gets the same bits, and so that max and min keep a NaN, which MPI's and gloo's need not.
namespace atenc::runtime {

using Sends = std::vector<std::span<const std::byte>>;
using Receives = std::vector<std::span<std::byte>>;

/// `Communicator::exchange`, ignoring the entries for this rank.
void exchangeWithOthers(Communicator &communicator, Sends send, Receives receive);

/// How a tensor's `bytes` are sharded: in every `period` bytes, rank r holds the r-th `chunk`.
struct Ownership {
  std::int64_t bytes = 0, period = 0, chunk = 0;

  std::int64_t periods() const { return period ? bytes / period : 0; }
  /// The byte offset of the rank's chunk within a period.
  std::int64_t startOf(int rank) const { return std::min(period, rank * chunk); }
  std::int64_t lengthOf(int rank) const { return startOf(rank + 1) - startOf(rank); }
  std::int64_t heldBy(int rank) const { return periods() * lengthOf(rank); }
};

/// A reduction and its element type. f16, bf16 and `Avg` are not supported.
struct Combination {
  DType dtype = DType::F32;
  Placement::Reduction reduction = Placement::Reduction::Sum;
};

void allGather(Communicator &communicator, const std::byte *part, const Ownership &from,
               std::byte *whole);
void allToAll(Communicator &communicator, const std::byte *part, const Ownership &from,
              std::byte *newPart, const Ownership &to);
void reduceScatter(Communicator &communicator, const std::byte *term, Combination combination,
                   std::byte *part, const Ownership &to);
void allReduce(Communicator &communicator, std::span<const std::byte> term, Combination combination,
               std::byte *whole);

} // namespace atenc::runtime
