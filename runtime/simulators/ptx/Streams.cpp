// The driver's functions for streams and events.

#include "runtime/simulators/ptx/State.h"

#include <chrono>

namespace atenc::runtime::cuda {

struct OpaqueEvent {
  /// Where it was last recorded: the stream, and the number of its tasks up to there.
  std::shared_ptr<emulator::StreamState> stream;
  std::uint64_t position = 0;
  std::shared_ptr<std::optional<std::chrono::steady_clock::time_point>> time;
};

namespace emulator {
namespace {

/// Like a real driver, makes the host wait once this many tasks are queued.
constexpr std::size_t maxQueuedTasks = 1 << 14;

void create(Stream *handle, unsigned) {
  State &state = State::get();
  auto stream = std::make_shared<StreamState>(StreamState{.id = ++state.lastStreamId});
  *handle = reinterpret_cast<Stream>(stream.get());
  state.streams[*handle] = std::move(stream);
}

void destroy(Stream handle) {
  std::shared_ptr<StreamState> stream = State::get().stream(handle);
  State::get().streams.erase(handle);
  stream->runUntil(stream->started + stream->tasks.size());
}

void getId(Stream handle, unsigned long long *id) { *id = State::get().stream(handle)->id; }

void synchronize(Stream handle) { State::get().synchronize(*State::get().stream(handle)); }

void synchronizeAll() {
  for (const auto &[handle, stream] : State::get().streams)
    State::get().synchronize(*stream);
}

void isCapturing(Stream handle, CaptureStatus *status) {
  *status = State::get().stream(handle)->captured ? CaptureStatus::Active : CaptureStatus::None;
}

void createEvent(Event *event, unsigned) { *event = new OpaqueEvent; }

void destroyEvent(Event event) { delete event; }

void record(Event event, Stream handle) {
  const std::shared_ptr<StreamState> &stream = State::get().stream(handle);
  auto time = std::make_shared<decltype(OpaqueEvent::time)::element_type>();
  stream->enqueue([time] { *time = std::chrono::steady_clock::now(); });
  *event = {stream, stream->started + stream->tasks.size(), time};
}

void waitForEvent(Stream handle, Event event, unsigned) {
  if (event->stream)
    State::get().stream(handle)->enqueue(
        [recorded = *event] { recorded.stream->runUntil(recorded.position); });
}

void getElapsedTime(float *milliseconds, Event start, Event stop) {
  if (!start->time || !*start->time || !stop->time || !*stop->time)
    throw Refusal{Outcome::InvalidValue, "the time of an event that has not happened"};
  *milliseconds = std::chrono::duration<float, std::milli>(**stop->time - **start->time).count();
}

} // namespace

void StreamState::enqueue(Task task) {
  if (captured)
    return captured->push_back(std::move(task));
  tasks.push_back(std::move(task));
  if (tasks.size() > maxQueuedTasks)
    runUntil(started + 1);
}

void StreamState::runUntil(std::uint64_t count) {
  try {
    while (started < count) {
      Task task = std::move(tasks.front());
      tasks.pop_front();
      ++started;
      task();
    }
  } catch (...) {
    started += tasks.size();
    tasks.clear();
    throw;
  }
}

const std::shared_ptr<StreamState> &State::stream(Stream handle) {
  auto found = streams.find(handle);
  if (found == streams.end())
    throw Refusal{Outcome::InvalidValue, "the stream is not one of the emulator's"};
  return found->second;
}

void State::synchronize(StreamState &stream) {
  if (stream.captured)
    throw Refusal{Outcome::StreamCaptureUnsupported, "a wait for a stream that is being captured"};
  counters.synchronisations += !stream.tasks.empty();
  stream.runUntil(stream.started + stream.tasks.size());
}

void addStreamFunctions(Driver &driver) {
  driver.ctxSynchronize = entry<synchronizeAll>;
  driver.streamCreate = entry<create>;
  driver.streamDestroy = entry<destroy, false>;
  driver.streamGetId = entry<getId>;
  driver.streamSynchronize = entry<emulator::synchronize>;
  driver.streamWaitEvent = entry<waitForEvent>;
  driver.streamIsCapturing = entry<isCapturing>;
  driver.eventCreate = entry<createEvent>;
  driver.eventDestroy = entry<destroyEvent, false>;
  driver.eventRecord = entry<record>;
  driver.eventElapsedTime = entry<getElapsedTime>;
}

} // namespace emulator
} // namespace atenc::runtime::cuda
