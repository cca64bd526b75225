#pragma once

#include "atenc/Executable.h"
#include "runtime/program/Profile.h"
#include "tools/common/Job.h"

#include <chrono>
#include <string>

/// Measuring runs, which the ranks of a job do together. Functions throw `Error`.
namespace atenc::tools {

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Such as `1.25 ms`.
std::string durationText(double seconds);

/// An entry of a session, and what to run it on any number of times.
struct Workload {
  Session session;
  std::size_t position = 0;
  std::vector<Tensor> inputs;
  RunOptions options;
  const Job &job;
  /// The state before the first run, if there is any and the run is to be repeated.
  std::optional<State> firstState;

  const runtime::Program &program() const;
  const runtime::EntryPoint &entry() const { return program().entries[position]; }
  const EntrySpec &spec() const;

  std::vector<Tensor> run(std::span<const Tensor> fresh, runtime::Profile *profile) const;

  /// The inputs, with a copy in place of each that a run writes to.
  std::vector<Tensor> freshInputs() const;
};

/// Prints the median and the fastest time of about a second of runs.
void printBenchmark(const Workload &workload);

/// Prints each kernel's time and its share of this machine's limits, slowest first, and then
/// each collective's bytes and time.
void printProfile(const Workload &workload);

/// Prints one row per group of collectives with the same kind, origin and size, in execution order.
void printCollectives(const runtime::Profile &profile, std::size_t runs);

/// Prints the transfers and the host's ops in one of `runs`, and then the device's own report.
void printDeviceUse(const runtime::Profile &profile, std::int64_t runs);

} // namespace atenc::tools
