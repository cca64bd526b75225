#include "runtime/collectives/Collectives.h"

#include "runtime/base/Error.h"
#include "runtime/base/Recycling.h"
#include "runtime/collectives/Combine.h"

#include <cstring>

namespace atenc::runtime {
namespace {

/// Up to this size an all-reduce is one exchange, in which every rank gets every rank's operand.
constexpr std::int64_t smallBytes = 16 << 10;

std::byte *bytesAt(const std::shared_ptr<void> &memory) {
  return static_cast<std::byte *>(memory.get());
}

/// Regroups a buffer that holds `rank`'s shard under the sharding `own` into one contiguous part
/// for each rank, by who owns the bytes under the sharding `other`.
class Sorted {
public:
  Sorted(std::byte *buffer, const Ownership &own, int rank, const Ownership &other, int ranks)
      : buffer_(buffer), own_(own), other_(other), rank_(rank) {
    std::vector<std::size_t> lengths(ranks);
    forEachPiece([&](int owner, std::byte *, std::size_t length) { lengths[owner] += length; });
    // With one period the buffer is already grouped by owner, and needs no scratch copy.
    if (other.periods() > 1)
      scratch_ = allocateRecycled(own.heldBy(rank));
    std::byte *next = scratch_ ? bytesAt(scratch_) : buffer;
    for (std::size_t length : lengths) {
      parts_.emplace_back(next, length);
      next += length;
    }
  }
  /// For a buffer that holds the whole tensor.
  Sorted(std::byte *buffer, const Ownership &other, int ranks)
      : Sorted(buffer, {other.bytes, other.bytes, other.bytes}, 0, other, ranks) {}

  const Receives &parts() const { return parts_; }

  Sends pack() const {
    copyPieces([](std::byte *piece, std::byte *sorted, std::size_t length) {
      std::memcpy(sorted, piece, length);
    });
    return {parts_.begin(), parts_.end()};
  }

  void unpack() const {
    copyPieces([](std::byte *piece, std::byte *sorted, std::size_t length) {
      std::memcpy(piece, sorted, length);
    });
  }

private:
  /// Visits the buffer in order, in pieces that have one owner.
  template <typename Visit>
  void forEachPiece(Visit visit) const {
    std::byte *piece = buffer_;
    for (std::int64_t period = 0; period < own_.periods(); ++period) {
      std::int64_t at = (period * own_.period) + own_.startOf(rank_);
      for (std::int64_t end = at + own_.lengthOf(rank_); at < end;) {
        std::int64_t within = at % other_.period;
        auto owner = static_cast<int>(within / other_.chunk);
        std::int64_t length = std::min(end - at, other_.startOf(owner + 1) - within);
        visit(owner, piece, length);
        at += length;
        piece += length;
      }
    }
  }

  template <typename Copy>
  void copyPieces(Copy copy) const {
    if (!scratch_)
      return;
    Receives rest = parts_;
    forEachPiece([&](int owner, std::byte *piece, std::size_t length) {
      copy(piece, rest[owner].data(), length);
      rest[owner] = rest[owner].subspan(length);
    });
  }

  std::byte *buffer_;
  Ownership own_, other_;
  int rank_;
  std::shared_ptr<void> scratch_;
  Receives parts_;
};

/// Casting away const is safe: `Sorted::pack` only reads the buffer.
std::byte *toBePacked(const std::byte *buffer) { return const_cast<std::byte *>(buffer); }

void deliver(Communicator &communicator, const Sends &send, const Sorted &destination) {
  std::span<const std::byte> own = send[communicator.rank()];
  if (std::byte *place = destination.parts()[communicator.rank()].data(); place != own.data())
    std::ranges::copy(own, place);
  exchangeWithOthers(communicator, send, destination.parts());
  destination.unpack();
}

/// Sends `send[r]` to each rank r, and reduces what this rank receives into `result`.
void combineAcross(Communicator &communicator, const Sends &send, Combination combination,
                   std::byte *result) {
  std::span<const std::byte> own = send[communicator.rank()];
  std::shared_ptr<void> scratch = allocateRecycled(std::ssize(own) * communicator.size());
  Receives receive;
  for (int rank = 0; rank < communicator.size(); ++rank)
    receive.emplace_back(bytesAt(scratch) + (rank * own.size()), own.size());
  exchangeWithOthers(communicator, send, receive);
  Sends terms(receive.begin(), receive.end());
  terms[communicator.rank()] = own;
  combine(terms, combination, result);
}

} // namespace

void exchangeWithOthers(Communicator &communicator, Sends send, Receives receive) {
  send[communicator.rank()] = {};
  receive[communicator.rank()] = {};
  if (Status status = communicator.exchange(send, receive); !status) {
    communicator.abandon();
    throw Error(status.withContext(concat("rank ", communicator.rank(), " lost the other ranks")));
  }
}

void allGather(Communicator &communicator, const std::byte *part, const Ownership &from,
               std::byte *whole) {
  std::span<const std::byte> own(part, from.heldBy(communicator.rank()));
  deliver(communicator, Sends(communicator.size(), own), Sorted(whole, from, communicator.size()));
}

void allToAll(Communicator &communicator, const std::byte *part, const Ownership &from,
              std::byte *newPart, const Ownership &to) {
  Sorted source(toBePacked(part), from, communicator.rank(), to, communicator.size());
  deliver(communicator, source.pack(),
          Sorted(newPart, to, communicator.rank(), from, communicator.size()));
}

void reduceScatter(Communicator &communicator, const std::byte *term, Combination combination,
                   std::byte *part, const Ownership &to) {
  Sorted source(toBePacked(term), to, communicator.size());
  combineAcross(communicator, source.pack(), combination, part);
}

void allReduce(Communicator &communicator, std::span<const std::byte> term, Combination combination,
               std::byte *whole) {
  std::int64_t bytes = std::ssize(term), ranks = communicator.size();
  if (ranks <= 2 || bytes <= smallBytes)
    return combineAcross(communicator, Sends(ranks, term), combination, whole);
  // Reduce-scatter, then all-gather: each rank sends less than twice the tensor's size, however
  // many ranks there are.
  std::int64_t element = bytesOf(combination.dtype);
  Ownership shares{bytes, bytes, ((bytes / element) + ranks - 1) / ranks * element};
  std::byte *share = whole + shares.startOf(communicator.rank());
  reduceScatter(communicator, term.data(), combination, share, shares);
  allGather(communicator, share, shares, whole);
}

} // namespace atenc::runtime
