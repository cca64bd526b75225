#pragma once

#include "runtime/program/Program.h"

namespace atenc::runtime {

struct LaunchTime {
  /// One of the program's steps.
  const Launch *launch = nullptr;
  double seconds = 0;
  /// `Launch::flops` and `Launch::bytes`, evaluated at that run's sizes.
  std::int64_t flops = 0, bytes = 0;
};

struct CollectiveTime {
  /// One of the program's steps, or null for the ranks' agreement on their status.
  const Collective *collective = nullptr;
  /// Includes the wait for slower ranks.
  double seconds = 0;
  /// The size of this rank's operand.
  std::int64_t bytes = 0;
};

/// Copies in one direction between the host and a device.
struct Traffic {
  std::int64_t transfers = 0, bytes = 0;

  void add(std::int64_t transferBytes) {
    ++transfers;
    bytes += transferBytes;
  }
};

/// Measurements from profiled runs. Each run adds to them.
struct Profile {
  /// The interpreter times host launches, and a device's queue times its own.
  std::vector<LaunchTime> launches;
  std::vector<CollectiveTime> collectives;
  /// Includes inputs and outputs, but not constants, which are copied when a program is loaded.
  Traffic toDevice, toHost;
  /// The device's own report on the latest run, as lines of text.
  std::string deviceReport;

  /// For a simulated device: only estimate the time, and compute nothing. The outputs are garbage.
  bool estimateOnly = false;
  /// If set, a simulated device replaces it with a timeline of the latest run.
  std::optional<std::string> trace;
};

/// The op and its source line. The path of an installed package starts at the package.
std::string labelOf(const Origin &origin);

/// For `estimateOnly`, which has no data to read: the only value for `bind` that the program's
/// guards allow. Throws `Error` if they do not determine one.
std::int64_t valueWithoutData(const EntryPoint &entry, const Bind &bind);

} // namespace atenc::runtime
