#include "runtime/simulators/hpu/Timeline.h"

#include <algorithm>
#include <limits>

namespace atenc::runtime::hpu {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

/// A discrete-event simulation, whose events are the starts and the ends of jobs.
class Scheduler {
public:
  Scheduler(const Machine &machine, std::span<TimedJob> jobs, double begin)
      : machine_(machine), start_(begin), now_(begin) {
    for (TimedJob &job : jobs)
      queues_[static_cast<std::size_t>(job.job->engine)].jobs.push_back(&job);
  }

  double run() {
    for (;;) {
      double next = never;
      for (EngineQueue &queue : queues_)
        next = std::min(next, tryToBegin(queue));
      share(&Cost::hbmBytes, machine_.hbm.bytesPerSecond);
      share(&Cost::sramBytes, machine_.sram.bytesPerSecond);
      for (const EngineQueue &queue : queues_)
        next = std::min(next, endOf(queue));
      if (next == never)
        return now_;
      advanceTo(next);
    }
  }

private:
  struct EngineQueue {
    std::vector<TimedJob *> jobs;
    std::size_t finished = 0;
    /// The running job, the fraction of it that is left, and the fraction that it does per second.
    TimedJob *active = nullptr;
    double left = 0, speed = 0;
  };

  /// Starts the queue's next job if it is ready. Returns its start time if that is known but still
  /// in the future, and otherwise `never`.
  double tryToBegin(EngineQueue &queue) {
    if (!queue.active && queue.finished < queue.jobs.size()) {
      TimedJob &job = *queue.jobs[queue.finished];
      double ready = queue.finished ? queue.jobs[queue.finished - 1]->begin : start_;
      for (std::size_t engine = 0; engine < engineCount; ++engine) {
        if (job.after[engine] > queues_[engine].finished)
          return never;
        if (job.after[engine])
          ready = std::max(ready, queues_[engine].jobs[job.after[engine] - 1]->end);
      }
      if (ready += job.cost.startSeconds; ready > now_)
        return ready;
      job.begin = now_;
      queue.active = &job;
      queue.left = 1;
    }
    if (queue.active)
      queue.speed = 1 / queue.active->cost.secondsAlone(machine_);
    return never;
  }

  /// Max-min fair sharing: each job gets its demand, up to an equal share of the bandwidth left.
  void share(double Cost::*bytes, double bandwidth) {
    std::vector<std::pair<double, EngineQueue *>> wishes;
    for (EngineQueue &queue : queues_)
      if (queue.active && queue.active->cost.*bytes > 0)
        wishes.emplace_back(queue.active->cost.*bytes * queue.speed, &queue);
    std::ranges::sort(wishes);
    auto others = static_cast<double>(wishes.size());
    for (auto [wish, queue] : wishes) {
      double granted = std::min(wish, bandwidth / others--);
      queue->speed *= granted / wish;
      bandwidth -= granted;
    }
  }

  double endOf(const EngineQueue &queue) const {
    return queue.active ? now_ + (queue.left / queue.speed) : never;
  }

  void advanceTo(double next) {
    for (EngineQueue &queue : queues_) {
      if (endOf(queue) <= next) {
        std::exchange(queue.active, nullptr)->end = next;
        ++queue.finished;
      } else if (queue.active) {
        queue.left = std::max(queue.left - ((next - now_) * queue.speed), 0.0);
      }
    }
    now_ = next;
  }

  const Machine &machine_;
  const double start_;
  double now_;
  std::array<EngineQueue, engineCount> queues_;
};

} // namespace

double schedule(const Machine &machine, std::span<TimedJob> jobs, double begin) {
  return Scheduler(machine, jobs, begin).run();
}

void Timeline::addTransfer(bool toDevice, std::int64_t bytes) {
  entries_.push_back({toDevice ? Kind::Upload : Kind::Download, bytes});
}

void Timeline::addRecipe(std::vector<TimedJob> jobs, std::int64_t sramBytes,
                         std::int64_t hbmBytes) {
  entries_.push_back({.jobs = std::move(jobs)});
  peakSram_ = std::max(peakSram_, sramBytes);
  peakHbm_ = std::max(peakHbm_, hbmBytes);
}

void Timeline::finish(const Machine &machine) {
  double now = 0;
  for (Entry &entry : entries_) {
    entry.begin = now;
    if (entry.kind == Kind::Recipe)
      now = schedule(machine, entry.jobs, now + machine.launchSeconds);
    else
      now += machine.host.latencySeconds +
             (static_cast<double>(entry.transferredBytes) / machine.host.bytesPerSecond);
    entry.end = now;
  }
}

} // namespace atenc::runtime::hpu
