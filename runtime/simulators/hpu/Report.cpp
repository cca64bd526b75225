// A timeline as text for `--profile`, and as JSON for `--trace`.

#include "runtime/simulators/hpu/Timeline.h"

#include "runtime/base/Error.h"

#include <algorithm>
#include <iomanip>
#include <nlohmann/json.hpp>

namespace atenc::runtime::hpu {
namespace {

constexpr double microsecondsInSecond = 1e6;

std::string microseconds(double seconds) {
  return concat(std::fixed, std::setprecision(3), seconds * microsecondsInSecond, " us");
}

std::string percent(double part, double whole) {
  return concat(std::fixed, std::setprecision(1), whole > 0 ? 100 * part / whole : 0, "%");
}

std::string mebibytes(auto bytes) {
  return concat(std::fixed, std::setprecision(3), static_cast<double>(bytes) / (1 << 20), " MiB");
}

/// Totals over a set of jobs.
struct Total {
  Cost cost;
  double busySeconds = 0;
  std::size_t jobs = 0;

  void add(const TimedJob &job) {
    cost.startSeconds += job.cost.startSeconds;
    cost.engineSeconds += job.cost.engineSeconds;
    cost.hbmBytes += job.cost.hbmBytes;
    cost.sramBytes += job.cost.sramBytes;
    busySeconds += job.end - job.begin;
    ++jobs;
  }

  std::string_view limit(const Machine &machine) const {
    double seconds = cost.secondsAlone(machine);
    if (seconds < cost.startSeconds)
      return "latency";
    if (seconds == cost.engineSeconds)
      return "engine";
    return seconds == cost.hbmBytes / machine.hbm.bytesPerSecond ? "HBM" : "SRAM";
  }
};

using TotalsByOp = std::map<std::pair<std::string, Engine>, Total>;

void printOps(std::ostream &out, const Machine &machine, const TotalsByOp &totals) {
  std::vector<std::pair<TotalsByOp::key_type, Total>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto &row) { return row.second.busySeconds; });
  out << "           busy  engine   jobs  bound by  op\n";
  for (const auto &[key, total] : rows)
    out << std::setw(15) << microseconds(total.busySeconds) << std::setw(8) << nameOf(key.second)
        << std::setw(7) << total.jobs << std::setw(10) << total.limit(machine) << "  " << key.first
        << '\n';
}

} // namespace

std::string Timeline::report(const Machine &machine) const {
  double seconds = 0;
  std::size_t recipes = 0;
  Total all;
  std::array<Total, engineCount> byEngine;
  TotalsByOp byOp;
  for (const Entry &entry : entries_) {
    seconds += entry.kind == Kind::Recipe ? entry.end - entry.begin : 0;
    recipes += entry.kind == Kind::Recipe;
    for (const TimedJob &timed : entry.jobs) {
      all.add(timed);
      byEngine[static_cast<std::size_t>(timed.job->engine)].add(timed);
      byOp[{labelOf(timed.job->origin), timed.job->engine}].add(timed);
    }
  }

  std::ostringstream out;
  out << "estimated time: " << microseconds(seconds) << " in " << recipes
      << (recipes == 1 ? " recipe, " : " recipes, ")
      << microseconds(entries_.empty() ? 0 : entries_.back().end) << " with transfers\n";
  for (Engine engine : {Engine::Mme, Engine::Tpc, Engine::Dma}) {
    const Total &total = byEngine[static_cast<std::size_t>(engine)];
    out << nameOf(engine) << ": " << percent(total.busySeconds, seconds) << " busy, " << total.jobs
        << (total.jobs == 1 ? " job\n" : " jobs\n");
  }
  auto printMemory = [&](const char *name, const Machine::Memory &memory, double moved,
                         std::int64_t peak) {
    out << name << ": " << mebibytes(moved) << " moved, "
        << percent(moved / memory.bytesPerSecond, seconds) << " of its bandwidth; peak "
        << mebibytes(peak) << " of " << mebibytes(memory.bytes) << '\n';
  };
  printMemory("HBM", machine.hbm, all.cost.hbmBytes, peakHbm_);
  printMemory("SRAM", machine.sram, all.cost.sramBytes, peakSram_);
  printOps(out, machine, byOp);
  return out.str();
}

std::string Timeline::trace() const {
  using nlohmann::json;
  constexpr std::size_t recipeTrack = engineCount, transferTrack = engineCount + 1;
  json events = json::array();
  auto add = [&](const char *phase, std::string_view name, std::size_t track, json args) -> json & {
    return events.emplace_back(
        json{{"ph", phase}, {"name", name}, {"pid", 1}, {"tid", track + 1}, {"args", args}});
  };
  auto addSpan = [&](std::string_view name, std::size_t track, const auto &span, json args) {
    // In whole nanoseconds, so that a viewer's own rounding makes no neighbours overlap.
    auto rounded = [](double seconds) { return std::round(seconds * 1e9); };
    add("X", name, track, std::move(args))
        .update({{"ts", rounded(span.begin) / 1e3},
                 {"dur", (rounded(span.end) - rounded(span.begin)) / 1e3}});
  };

  add("M", "process_name", 0, {{"name", "simulated HPU"}});
  for (std::size_t engine = 0; engine < engineCount; ++engine)
    add("M", "thread_name", engine, {{"name", nameOf(static_cast<Engine>(engine))}});
  add("M", "thread_name", recipeTrack, {{"name", "recipes"}});
  add("M", "thread_name", transferTrack, {{"name", "transfers"}});
  for (const Entry &entry : entries_) {
    if (entry.kind == Kind::Recipe)
      addSpan("recipe", recipeTrack, entry, {{"jobs", entry.jobs.size()}});
    else
      addSpan(entry.kind == Kind::Upload ? "to the device" : "to the host", transferTrack, entry,
              {{"bytes", entry.transferredBytes}});
    for (const TimedJob &timed : entry.jobs)
      addSpan(timed.job->origin.op, static_cast<std::size_t>(timed.job->engine), timed,
              {{"source", timed.job->origin.source},
               {"hbmBytes", timed.cost.hbmBytes},
               {"sramBytes", timed.cost.sramBytes}});
  }
  return json{{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}}.dump(
      -1, ' ', false, json::error_handler_t::replace);
}

} // namespace atenc::runtime::hpu
