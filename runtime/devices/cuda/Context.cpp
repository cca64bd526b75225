#include "runtime/devices/cuda/Context.h"

#include "runtime/base/Error.h"

#include <algorithm>

namespace atenc::runtime::cuda {

Context::Current::Current(const Context &context) noexcept
    : driver_(context.driver),
      // If this fails, so does the next call, which reports it.
      isPushed_(driver_.ctxPushCurrent(context.handle_) == Outcome::Success) {}

Context::Current::~Current() {
  if (ContextHandle popped = nullptr; isPushed_)
    driver_.ctxPopCurrent(&popped);
}

Context::Context(Platform given) : platform(std::move(given)), driver(platform.loadDriver()) {
  checkVersion(driver);
  Outcome started = driver.init(0);
  if (started == Outcome::StubLibrary)
    fail(StatusCode::InvalidArgument,
         "the cuda target needs the NVIDIA driver, but libcuda.so.1 is the Toolkit's stub");
  int count = 0, device = 0, major = 0, minor = 0;
  if (started != Outcome::NoDevice) {
    check(started, "start the NVIDIA driver");
    check(driver.deviceGetCount(&count), "count the GPUs");
  }
  if (count == 0)
    fail(StatusCode::InvalidArgument, "the cuda target needs a GPU, but the NVIDIA driver finds "
                                      "none; the cuda-emu target runs without one");
  std::array<char, 256> text{};
  const char *action = "ask about the GPU";
  check(driver.deviceGet(&device, 0), action);
  check(driver.deviceGetName(text.data(), text.size() - 1, device), action);
  check(driver.deviceGetAttribute(&major, DeviceAttribute::CapabilityMajor, device), action);
  check(driver.deviceGetAttribute(&minor, DeviceAttribute::CapabilityMinor, device), action);
  name = text.data();
  if (major < 8)
    fail(StatusCode::InvalidArgument, "the GPU is too old: expects compute capability 8.0 or later",
         ", but ", name, " has ", major, ".", minor);
  // Never released, as in the CUDA runtime: memory may be in use until the process ends.
  check(driver.primaryCtxRetain(&handle_, device), "open the GPU");
}

void Context::failWith(Outcome outcome, const std::string &action,
                       const std::string &details) const {
  const char *text = nullptr;
  if (driver.getErrorString(outcome, &text) != Outcome::Success || !text)
    text = "unknown error";
  if (outcome == Outcome::OutOfMemory)
    fail(StatusCode::OutOfMemory, "out of memory on ", name.empty() ? "the GPU" : name, ": cannot ",
         action);
  fail(StatusCode::Internal, "cannot ", action, ": ", text, details.empty() ? "" : ": ", details,
       " (CUDA error ", static_cast<unsigned>(outcome), ")");
}

std::shared_ptr<void> Context::tryAllocate(std::int64_t bytes) {
  Address address = 0;
  Outcome outcome = driver.memAlloc(&address, std::max<std::int64_t>(bytes, 1));
  if (outcome == Outcome::OutOfMemory)
    return nullptr;
  check(outcome, "allocate memory on the GPU");
  return {reinterpret_cast<void *>(address), [this](void *memory) {
            Current current(*this);
            finishAllWork();
            driver.memFree(addressOf(memory));
          }};
}

void Context::failToAllocate(std::int64_t bytes) const {
  failWith(Outcome::OutOfMemory, concat("allocate ", bytes, " bytes"));
}

std::shared_ptr<OpaqueModule> Context::loadModule(const std::string &ptx) {
  std::array<char, 4096> log{};
  std::array options{JitOption::ErrorLog, JitOption::ErrorLogBytes};
  std::array<void *, 2> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
  Module module = nullptr;
  Outcome outcome =
      driver.moduleLoadData(&module, ptx.c_str(), options.size(), options.data(), values.data());
  if (outcome == Outcome::UnsupportedPtxVersion)
    fail(StatusCode::InvalidArgument, "the NVIDIA driver is too old for this program's PTX");
  if (outcome != Outcome::Success)
    failWith(outcome, "load the kernels", log.data());
  return {module, [this](Module loaded) {
            Current current(*this);
            finishAllWork();
            driver.moduleUnload(loaded);
          }};
}

Owned<Stream> Context::createStream() const {
  Stream stream = nullptr;
  check(driver.streamCreate(&stream, nonBlockingStream), "create a stream");
  return {stream, driver.streamDestroy};
}

Owned<Event> Context::createEvent(unsigned flags) const {
  Event event = nullptr;
  check(driver.eventCreate(&event, flags), "create an event");
  return {event, driver.eventDestroy};
}

Context::Location Context::locate(const void *pointer) const {
  Location location;
  std::array attributes{PointerAttribute::MemoryType, PointerAttribute::DeviceOrdinal};
  std::array<void *, 2> answers{&location.type, &location.device};
  check(driver.pointerGetAttributes(attributes.size(), attributes.data(), answers.data(),
                                    addressOf(pointer)),
        "ask where memory is");
  return location;
}

Owned<Graph> Context::capture(const std::function<void(Stream)> &enqueue) {
  std::scoped_lock lock(captureMutex_);
  if (!captureStream_)
    captureStream_ = createStream();
  Stream stream = captureStream_.get();
  check(driver.streamBeginCapture(stream, CaptureMode::Relaxed), "start to capture a graph");
  Status enqueued = guarded([&] { enqueue(stream); });
  Graph graph = nullptr;
  Outcome ended = driver.streamEndCapture(stream, &graph);
  Owned<Graph> owned(graph, driver.graphDestroy);
  orThrow(enqueued);
  check(ended, "capture a graph");
  return owned;
}

void Context::finishAllWork() noexcept {
  std::scoped_lock lock(captureMutex_);
  driver.ctxSynchronize();
}

std::pair<const blas::Library *, blas::Handle> Context::blas() {
  std::call_once(blasLoaded_, [this] {
    const blas::Library *library = platform.loadBlas();
    if (blas::Handle handle = nullptr; library && library->create(&handle) == blas::Status::Success)
      blas_ = {library, handle};
  });
  return blas_;
}

} // namespace atenc::runtime::cuda
