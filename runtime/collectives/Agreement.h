#pragma once

#include "atenc/Sharding.h"

#include <string_view>
#include <vector>

/// How ranks learn of each other's failures. All ranks call these together; they throw `Error`.
namespace atenc::runtime {

/// A summary of what must be equal on all ranks.
class Digest {
public:
  void add(std::int64_t value) {
    // FNV-1a, over words. The shift lets a high bit reach the low ones.
    state_ = (state_ ^ static_cast<std::uint64_t>(value)) * 0x100000001b3;
    state_ ^= state_ >> 32;
  }
  void add(std::string_view text) {
    add(std::ssize(text));
    for (char letter : text)
      add(letter);
  }
  /// Never negative.
  std::int64_t value() const { return static_cast<std::int64_t>(state_ >> 1); }

private:
  std::uint64_t state_ = 0xcbf29ce484222325;
};

struct Vote {
  Status status;
  /// The failure with the least progress is the one reported, as it may have caused the others.
  std::int64_t progress = 0;
  Digest digest;
  /// What the digest stands for, as a noun phrase.
  std::string_view subject;
};

/// What each rank sends when no rank has failed.
inline constexpr std::int64_t voteBytes = sizeof(std::int64_t);

/// Throws the same error on all ranks if any has failed, or if their digests differ.
void agree(Communicator &communicator, const Vote &vote);

/// Every rank's `value`, in order.
std::vector<std::int64_t> gatherIntegers(Communicator &communicator, std::int64_t value);

} // namespace atenc::runtime
