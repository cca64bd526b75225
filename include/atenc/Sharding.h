#pragma once

#include "atenc/Status.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace atenc {

/// How the ranks of a job hold one tensor, with the meaning that DTensor gives it.
struct Placement {
  enum class Kind : std::uint8_t {
    /// Every rank holds all of it.
    Replicate,
    /// Rank r holds the r-th of `torch.chunk`'s slices along `dim`, which may be short or empty.
    Shard,
    /// The full tensor is the `reduction` of the ranks' tensors.
    Partial,
  };
  enum class Reduction : std::uint8_t { Sum, Avg, Product, Max, Min };
  /// As DTensor spells them.
  static constexpr std::array<std::string_view, 5> reductionNames{"sum", "avg", "product", "max",
                                                                  "min"};

  Kind kind = Kind::Replicate;
  std::int64_t dim = 0;
  Reduction reduction = Reduction::Sum;

  static Placement shard(std::int64_t dim) { return {Kind::Shard, dim}; }
  static Placement partial(Reduction reduction = Reduction::Sum) {
    return {Kind::Partial, 0, reduction};
  }
  friend bool operator==(const Placement &, const Placement &) = default;
};

/// One rank's link to the others. atenc builds every collective from `exchange`.
class Communicator {
public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Sends `send[r]` to each other rank r, fills `receive[r]` from it, and waits for both. All
  /// ranks call it together, and agree on the lengths. The two entries for this rank are empty.
  virtual Status exchange(std::span<const std::span<const std::byte>> send,
                          std::span<const std::span<std::byte>> receive) = 0;

  /// Marks this rank as out of sync with the others, so nothing may block on them any more.
  virtual void abandon() noexcept {}
};

/// The ranks that `mpirun` started, or this process alone if it did not. Unless the process has
/// initialised Open MPI, this loads and initialises it, and finalises it at exit.
Result<std::shared_ptr<Communicator>> mpiWorld();

/// A collective: every rank gets the failure of the lowest rank that failed, if any did.
Status shareStatus(Communicator &communicator, const Status &own);

} // namespace atenc
