#include "tools/common/Timing.h"

#include "runtime/core/LoadedProgram.h"
#include "runtime/core/Memory.h"
#include "support/Error.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <map>

namespace atenc::tools {
namespace {

/// The time of each of about a second of runs. The caller has made one already, to warm up.
std::vector<double> repeat(const Workload &workload, std::size_t maxRuns,
                           runtime::Profile *profile) {
  constexpr std::size_t minRuns = 3;
  const auto &program = runtime::LoadedProgram::of(workload.executable);
  std::vector<double> times;
  for (Stopwatch all; times.size() < minRuns || (times.size() < maxRuns && all.seconds() < 1);) {
    std::vector<Tensor> inputs = workload.freshInputs();
    Stopwatch one;
    program.run(inputs, workload.options, profile);
    times.push_back(one.seconds());
  }
  return times;
}

struct ProfileRow {
  double seconds = 0;
  std::size_t launches = 0;
  const runtime::Origin *origin = nullptr;
};

std::vector<ProfileRow> groupByOrigin(const std::vector<runtime::LaunchTime> &times) {
  std::map<std::pair<std::string_view, std::string_view>, ProfileRow> groups;
  for (auto [launch, seconds] : times) {
    ProfileRow &row = groups[{launch->origin.op, launch->origin.source}];
    row = {row.seconds + seconds, row.launches + 1, &launch->origin};
  }
  std::vector<ProfileRow> rows;
  rows.reserve(groups.size());
  for (const auto &[origin, row] : groups)
    rows.push_back(row);
  std::ranges::sort(rows, std::greater(), &ProfileRow::seconds);
  return rows;
}

void printDeviceUse(const runtime::Profile &profile, std::int64_t runs) {
  auto print = [&](const char *direction, const runtime::Traffic &traffic) {
    std::cout << "transfers to the " << direction << ": " << traffic.transfers / runs << " ("
              << traffic.bytes / runs << " bytes)\n";
  };
  print("device", profile.toDevice);
  print("host", profile.toHost);
  auto onHost = std::ranges::count_if(
      profile.launches, [](const runtime::LaunchTime &time) { return !time.launch->onDevice; });
  std::cout << "ops run on the host: " << onHost / runs << '\n' << profile.deviceReport;
}

} // namespace

std::string durationText(double seconds) {
  auto [scale, unit] = seconds < 1e-3 ? std::pair(1e6, " us")
                       : seconds < 1  ? std::pair(1e3, " ms")
                                      : std::pair(1.0, " s");
  return concat(std::fixed, std::setprecision(2), seconds * scale, unit);
}

std::vector<Tensor> Workload::freshInputs() const {
  std::vector<Tensor> fresh = inputs;
  for (std::size_t i = 0; i < std::min(fresh.size(), executable.inputs().size()); ++i) {
    if (!executable.inputs()[i].mutated)
      continue;
    std::span<std::byte> original = runtime::memoryOf(inputs[i]);
    std::shared_ptr<void> copy = runtime::allocateHost(std::ssize(original));
    std::ranges::copy(original, static_cast<std::byte *>(copy.get()));
    fresh[i] = orThrow(
        Tensor::view(copy.get(), inputs[i].dtype(), inputs[i].shape(), inputs[i].strides(), copy));
  }
  return fresh;
}

void printBenchmark(const Workload &workload) {
  std::vector<double> times = repeat(workload, 10'000, nullptr);
  std::ranges::sort(times);
  std::cout << "run: " << durationText(times[times.size() / 2]) << " (median of " << times.size()
            << "; fastest " << durationText(times.front()) << ")\n";
}

void printProfile(const Workload &workload) {
  runtime::Profile profile;
  std::size_t runs = repeat(workload, 100, &profile).size();
  const std::vector<runtime::LaunchTime> &times = profile.launches;
  double total = 0;
  for (const runtime::LaunchTime &time : times)
    total += time.seconds;
  auto printRow = [&](double seconds, std::size_t launches, const std::string &label) {
    std::cout << concat(std::setw(11), durationText(seconds / static_cast<double>(runs)),
                        std::fixed, std::setprecision(1), std::setw(7),
                        total > 0 ? 100 * seconds / total : 0, "%", std::setw(10), launches / runs,
                        "  ", label, "\n");
  };
  std::cout << "       time   share  launches  op\n";
  for (const auto &[seconds, launches, origin] : groupByOrigin(times))
    printRow(seconds, launches,
             concat(origin->op.empty() ? "(unnamed)" : origin->op,
                    origin->source.empty() ? "" : "  ", origin->source));
  printRow(total, times.size(), concat("all kernels (mean of ", runs, " runs)"));
  if (runtime::LoadedProgram::of(workload.executable).program().target != "cpu")
    printDeviceUse(profile, static_cast<std::int64_t>(runs));
}

} // namespace atenc::tools
