#pragma once

#include "runtime/program/Program.h"

namespace atenc::runtime {

struct LaunchTime {
  /// One of the program's steps.
  const Launch *launch = nullptr;
  double seconds = 0;
  /// The launch's own, at the sizes of that run.
  std::int64_t flops = 0, bytes = 0;
};

struct CollectiveTime {
  /// One of the program's steps, or null for the ranks' agreement on their status.
  const Collective *collective = nullptr;
  /// The wait for slower ranks counts.
  double seconds = 0;
  /// Of this rank's operand.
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

/// What runs record about themselves when they are asked to. Each adds to it.
struct Profile {
  /// The interpreter times those on the host, and a device's queue adds its own.
  std::vector<LaunchTime> launches;
  std::vector<CollectiveTime> collectives;
  /// Inputs and outputs count. Constants, which move when a program is loaded, do not.
  Traffic toDevice, toHost;
  /// What the device has to say of the latest run, as lines of text.
  std::string deviceReport;

  /// For a simulated device: to time a run without data, so that its results mean nothing.
  bool estimateOnly = false;
  /// If it is set, such a device replaces it with a timeline of the latest run.
  std::optional<std::string> trace;
};

/// The op and its source line. The path of an installed package starts at the package.
std::string labelOf(const Origin &origin);

/// For `estimateOnly`: the one value that the program's guards let `bind` find. Throws `Error`.
std::int64_t valueWithoutData(const Program &program, const Bind &bind);

} // namespace atenc::runtime
