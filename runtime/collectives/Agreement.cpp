#include "runtime/collectives/Agreement.h"

#include "runtime/base/Error.h"
#include "runtime/collectives/Collectives.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace atenc::runtime {
namespace {

/// The status that `sender` has, on every rank.
Status broadcast(Communicator &communicator, const Status &own, std::size_t sender) {
  auto code = gatherIntegers(communicator, static_cast<std::int64_t>(own.code()))[sender];
  std::string message = own.message();
  message.resize(gatherIntegers(communicator, std::ssize(message))[sender]);
  std::span<std::byte> text = std::as_writable_bytes(std::span(message));
  Sends send(communicator.size());
  Receives receive(communicator.size());
  if (std::cmp_equal(communicator.rank(), sender))
    std::ranges::fill(send, text);
  else
    receive[sender] = text;
  exchangeWithOthers(communicator, send, receive);
  return {static_cast<StatusCode>(code), message};
}

} // namespace

std::vector<std::int64_t> gatherIntegers(Communicator &communicator, std::int64_t value) {
  std::vector<std::int64_t> values(communicator.size(), value);
  Receives receive;
  for (std::int64_t &each : values)
    receive.push_back(std::as_writable_bytes(std::span(&each, 1)));
  exchangeWithOthers(communicator, Sends(values.size(), std::as_bytes(std::span(&value, 1))),
                     receive);
  return values;
}

void agree(Communicator &communicator, const Vote &vote) {
  std::vector<std::int64_t> words = gatherIntegers(
      communicator,
      vote.status ? vote.digest.value() : std::numeric_limits<std::int64_t>::min() + vote.progress);
  auto [first, last] = std::ranges::minmax_element(words);
  if (*first < 0) {
    std::size_t rank = first - words.begin();
    Status failure = broadcast(communicator, vote.status, rank);
    throw Error(*first == *last ? failure : failure.withContext(concat("rank ", rank)));
  }
  auto other = std::ranges::find_if(words, [&](std::int64_t word) { return word != words[0]; });
  if (other != words.end())
    fail(StatusCode::InvalidArgument, "expects all ranks to have the same ", vote.subject,
         ", but rank ", other - words.begin(), " differs from rank 0");
}

} // namespace atenc::runtime

atenc::Status atenc::shareStatus(Communicator &communicator, const Status &own) {
  return guarded([&] { runtime::agree(communicator, {own}); });
}
