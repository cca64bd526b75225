#pragma once

#include "runtime/simulators/hpu/Costs.h"
#include "runtime/simulators/hpu/Ordering.h"

namespace atenc::runtime::hpu {

struct TimedJob {
  const Job *job = nullptr;
  Cost cost;
  /// The jobs that it waits for.
  Clock after{};
  /// When its data starts and stops flowing, in seconds from the start of the run.
  double begin = 0, end = 0;
};

/// Assigns times to the jobs of a recipe that starts at `begin`, and returns when the last ends. An
/// engine overlaps a job's start-up with the previous job, and concurrent jobs share each memory's
/// bandwidth.
double schedule(const Machine &machine, std::span<TimedJob> jobs, double begin);

/// The recipes and transfers of one run, for timing.
class Timeline {
public:
  void addTransfer(bool toDevice, std::int64_t bytes);
  void addRecipe(std::vector<TimedJob> jobs, std::int64_t sramBytes, std::int64_t hbmBytes);

  /// Assigns start and end times. Recipes and transfers do not overlap.
  void finish(const Machine &machine);
  /// These two need `finish` first. The trace is in the JSON format of Chrome's tracer.
  std::string report(const Machine &machine) const;
  std::string trace() const;

private:
  enum class Kind : std::uint8_t { Recipe, Upload, Download };
  struct Entry {
    Kind kind = Kind::Recipe;
    std::int64_t transferredBytes = 0;
    std::vector<TimedJob> jobs;
    double begin = 0, end = 0;
  };

  std::vector<Entry> entries_;
  std::int64_t peakSram_ = 0, peakHbm_ = 0;
};

} // namespace atenc::runtime::hpu
