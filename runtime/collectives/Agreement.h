#pragma once

#include "atenc/Sharding.h"
#include "runtime/base/Hash.h"

#include <string_view>
#include <vector>

/// How ranks learn of each other's failures. All ranks call these together; they throw `Error`.
namespace atenc::runtime {

/// A summary of what must be equal on all ranks.
class Digest {
public:
  void add(std::int64_t value) { hash_.add(value); }
  void add(std::string_view text) {
    hash_.add(std::ssize(text)).add(std::as_bytes(std::span(text)));
  }
  /// Never negative.
  std::int64_t value() const { return static_cast<std::int64_t>(hash_.value() >> 1); }

private:
  Fnv1a hash_;
};

struct Vote {
  Status status;
  /// How far this rank got. The earliest failure is reported, as it may have caused the others.
  std::int64_t progress = 0;
  Digest digest;
  /// What the digest covers, as a noun phrase for the error message.
  std::string_view subject;
};

/// What each rank sends when no rank has failed.
inline constexpr std::int64_t voteBytes = sizeof(std::int64_t);

/// Throws the same error on all ranks if any has failed, or if their digests differ.
void agree(Communicator &communicator, const Vote &vote);

/// Every rank's `value`, in order.
std::vector<std::int64_t> gatherIntegers(Communicator &communicator, std::int64_t value);

} // namespace atenc::runtime
