#pragma once

#include "runtime/base/Error.h"
#include "runtime/simulators/ptx/Emulator.h"

#include <map>
#include <optional>

/// What the emulator's driver and its cuBLASLt share.
namespace atenc::runtime::cuda::emulator {

/// Throws `Error` on a fault.
using Task = std::function<void()>;

/// Work runs lazily, only when the host or another stream waits for it, so a missing
/// synchronisation always shows.
struct StreamState {
  std::uint64_t id = 0;
  std::deque<Task> tasks;
  /// Counts the tasks that have left `tasks`.
  std::uint64_t started = 0;
  /// While it is being captured, its tasks go here.
  std::optional<std::vector<Task>> captured;

  void enqueue(Task task);
  /// Runs tasks until `count` have started. A fault drops the rest, and leaves the stream usable.
  void runUntil(std::uint64_t count);
};

/// Why a function of the driver fails.
struct Refusal {
  Outcome outcome;
  std::string message;
};

struct State {
  static State &get();

  /// Throws `Refusal` for a handle that is not a live stream.
  const std::shared_ptr<StreamState> &stream(Stream handle);
  void synchronize(StreamState &stream);
  /// The host memory that backs a range of device memory. Throws `Error`.
  std::byte *find(const char *what, Address address, std::uint64_t bytes);

  /// Held during each call of the driver or of cuBLASLt.
  std::mutex mutex;
  DeviceState machine;
  std::optional<std::int64_t> seed;
  Counters counters;
  /// Null is the default stream.
  std::map<Stream, std::shared_ptr<StreamState>> streams{
      {nullptr, std::make_shared<StreamState>()}};
  std::uint64_t lastStreamId = 0;
  /// By the address of the last byte.
  std::map<Address, std::vector<std::byte>> pageLocked;
};

/// Runs one driver call under the mutex, and turns its exceptions into an `Outcome`.
Outcome enter(bool needsContext, const std::function<void()> &body);

/// Turns `void function(Parameters...)` into an entry of the driver's table.
template <auto function, bool needsContext = true, typename... Parameters>
Outcome entry(Parameters... arguments) {
  return enter(needsContext, [&] { function(arguments...); });
}

// Each fills its part of the table.
void addStreamFunctions(Driver &driver);
void addKernelFunctions(Driver &driver);

/// Stands in for cuBLASLt: checks each call as strictly as the manual allows, and then computes it.
const blas::Library *blasDouble();

} // namespace atenc::runtime::cuda::emulator
