#include "runtime/devices/cuda/CudaQueue.h"

#include "runtime/base/Error.h"
#include "runtime/base/Memory.h"
#include "runtime/devices/cuda/Settings.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace atenc::runtime::cuda {
namespace {

constexpr std::int64_t stagingBytes = 1 << 20;
/// So that the GPU has work while the host is in a long loop.
constexpr std::size_t maxCallsInBatch = 4096;

} // namespace

CudaQueue::CudaQueue(CudaDevice &device)
    : device_(device), context_(device.context()), driver_(context_.driver),
      builtinKernels_(device.builtinKernels()), blocks_(std::make_shared<BlockCache>(context_)),
      matmuls_(context_), submitter_(context_), errorRecord_(device.allocate(sizeof(ErrorRecord))),
      staging_(nullptr, driver_.memFreeHost), lastRun_(context_.createEvent(untimedEvent)) {
  void *staging = nullptr;
  context_.check(driver_.memHostAlloc(&staging, stagingBytes, 0), "allocate page-locked memory");
  staging_.reset(staging);
}

CudaQueue::~CudaQueue() {
  current_.emplace(context_);
  context_.finishAllWork();
}

void CudaQueue::begin(const RunOptions &options, Profile *profile) {
  current_.emplace(context_);
  profile_ = profile;
  if (profile && context_.platform.isEmulated())
    report_ = context_.platform.startReport();
  usesGraphs_ = setting("ATENC_CUDA_GRAPHS", 1, 0, 1);
  usesLibrary_ = setting("ATENC_CUBLASLT", !context_.platform.isEmulated(), 0, 1);
  useStream(static_cast<Stream>(options.cudaStream));
  blocks_->startRun();
  if (std::exchange(recordIsClear_, true))
    return;
  // Submitted separately, so the run's own batch is identical each time and can replay as a graph.
  builtinKernels_.clear(batch_, errorRecord_.get(), sizeof(ErrorRecord));
  submit();
}

void CudaQueue::useStream(Stream stream) {
  const char *action = "use the stream";
  CaptureStatus capture = CaptureStatus::None;
  context_.check(driver_.streamIsCapturing(stream, &capture), action);
  if (capture != CaptureStatus::None)
    fail(StatusCode::Unsupported, "unsupported run on a stream that is being captured; atenc makes "
                                  "its own CUDA graphs");
  unsigned long long id = 0;
  context_.check(driver_.streamGetId(stream, &id), action);
  // An event that was never recorded counts as done.
  if (id != streamId_)
    context_.check(driver_.streamWaitEvent(stream, lastRun_.get(), 0), action);
  stream_ = stream;
  streamId_ = id;
}

void CudaQueue::end() noexcept {
  // Unread checks or unsubmitted calls mean that the run failed, so the error record may be dirty.
  recordIsClear_ &= !hasUnreadChecks_ && batch_.calls.empty();
  if (std::exchange(hasUnfinishedWork_, false))
    driver_.eventRecord(lastRun_.get(), stream_);
  batch_.clear();
  downloads_.clear();
  checkers_.clear();
  timings_.clear();
  takenByLibrary_ = nullptr;
  hasUnreadChecks_ = false;
  failure_.reset();
  report_ = nullptr;
  current_.reset();
}

std::shared_ptr<void> CudaQueue::allocate(std::int64_t bytes) {
  if (std::shared_ptr<void> memory = blocks_->tryAllocate(bytes, streamId_))
    return memory;
  finishDownloads();
  submit();
  blocks_->freeIdle();
  device_.workspaces().clear();
  if (std::shared_ptr<void> memory = blocks_->tryAllocate(bytes, streamId_))
    return memory;
  context_.failToAllocate(bytes);
}

void CudaQueue::upload(void *to, const void *from, std::int64_t bytes) {
  finishDownloads();
  submit();
  hasUnfinishedWork_ = true;
  context_.check(driver_.copyToDevice(addressOf(to), from, bytes, stream_), "copy to the GPU");
  // The driver has finished reading pageable memory by now, but reads other kinds asynchronously.
  if (context_.locate(from).type != MemoryType::Pageable)
    synchronize();
}

void CudaQueue::download(void *to, const void *from, std::int64_t bytes) {
  downloads_.push_back({to, from, bytes});
}

void CudaQueue::finishDownloads() {
  if (!downloads_.empty())
    synchronize();
}

void CudaQueue::expectResident(const Tensor &tensor, const std::string &name) {
  if (tensor.numel() == 0)
    return;
  auto [type, device] = context_.locate(tensor.data());
  if (type != MemoryType::Device)
    fail(StatusCode::InvalidArgument, "expects input '", name, "' to be in the memory of ",
         context_.name, ", as it says, but its address is not");
  if (device != 0)
    fail(StatusCode::Unsupported, "unsupported device: input '", name, "' is on GPU ", device,
         ", and atenc uses GPU 0, which CUDA_VISIBLE_DEVICES can choose");
}

void CudaQueue::copy(const Tensor &from, const Tensor &to) {
  finishDownloads();
  builtinKernels_.copy(batch_, from, to);
}

std::optional<FailedCheck> CudaQueue::launch(const PhaseCall &call) {
  const auto &entry = *static_cast<const LoadedEntry *>(call.entry);
  finishDownloads();
  if (entry.gemm)
    takenByLibrary_ = usesLibrary_ && addMatmul(*entry.gemm, call) ? call.launch : nullptr;
  else if (entry.when == Entry::When::Always ||
           (entry.when == Entry::When::WithLibrary) == (takenByLibrary_ == call.launch))
    addKernel(entry, call);
  if (profile_)
    submitTimed(call.launch);
  else if (batch_.calls.size() >= maxCallsInBatch)
    submit();
  return std::nullopt;
}

void CudaQueue::addKernel(const LoadedEntry &entry, const PhaseCall &call) {
  std::size_t buffers = call.launch->buffers.size();
  if (entry.valueBytes.size() != buffers)
    fail(StatusCode::InvalidModel, "invalid CUDA code: a kernel expects ", entry.valueBytes.size(),
         " buffers, but its launch has ", buffers);
  if (entry.clearsScratch)
    builtinKernels_.clear(batch_, call.sharedScratch, call.sharedBytes);
  if (entry.makesChecks) {
    checkers_.push_back(call.launch);
    hasUnreadChecks_ = true;
  }
  std::vector<std::uint64_t> &arguments = batch_.arguments;
  for (std::size_t i = 0; i < buffers; ++i) {
    arguments.push_back(entry.valueBytes[i] ? 0 : addressOf(call.buffers[i]));
    if (entry.valueBytes[i])
      std::memcpy(&arguments.back(), call.buffers[i], entry.valueBytes[i]);
  }
  arguments.insert(arguments.end(), call.sizes, call.sizes + call.launch->sizes.size());
  arguments.insert(arguments.end(), {addressOf(call.sharedScratch), addressOf(errorRecord_.get()),
                                     checkers_.size() + !entry.makesChecks});
  batch_.add(entry.kernel, call.tasks, entry.threadsPerBlock);
}

bool CudaQueue::addMatmul(const Gemm &gemm, const PhaseCall &call) {
  auto [plan, addresses] = matmuls_.prepare(gemm, call);
  if (!plan)
    return false;
  if (plan->workspaceBytes() > 0)
    addresses.back() = addressOf(matmulWorkspace_.reserve(*this, plan->workspaceBytes()));
  batch_.arguments.insert(batch_.arguments.end(), addresses.begin(), addresses.end());
  batch_.add(std::move(plan));
  return true;
}

void CudaQueue::submit() {
  if (batch_.calls.empty())
    return;
  hasUnfinishedWork_ = true;
  submitter_.submit(batch_, stream_, usesGraphs_);
  batch_.clear();
}

void CudaQueue::submitTimed(const Launch *launch) {
  if (batch_.calls.empty())
    return;
  Timing &timing =
      timings_.emplace_back(Timing{launch, context_.createEvent(), context_.createEvent()});
  context_.check(driver_.eventRecord(timing.start.get(), stream_), "time a kernel");
  submit();
  context_.check(driver_.eventRecord(timing.stop.get(), stream_), "time a kernel");
}

void CudaQueue::readTimings() {
  const Launch *previous = nullptr;
  for (const auto &[launch, start, stop] : timings_) {
    float milliseconds = 0;
    context_.check(driver_.eventElapsedTime(&milliseconds, start.get(), stop.get()),
                   "time a kernel");
    if (std::exchange(previous, launch) != launch)
      profile_->launches.push_back({launch});
    profile_->launches.back().seconds += milliseconds / 1e3;
  }
  timings_.clear();
  profile_->deviceReport = report_ ? report_() : concat("device: ", context_.name, "\n");
}

void CudaQueue::synchronize() {
  submit();
  ErrorRecord record;
  std::vector<Download> downloads = std::exchange(downloads_, {});
  if (hasUnreadChecks_)
    downloads.push_back({&record, errorRecord_.get(), sizeof record});
  // A copy straight to pageable memory blocks, so those that do not fit the staging area go last.
  std::ranges::sort(downloads, {}, &Download::bytes);
  auto *staging = static_cast<std::byte *>(staging_.get());
  std::vector<Download> staged;
  std::int64_t offset = 0;
  Outcome outcome = Outcome::Success;
  for (auto [to, from, bytes] : downloads) {
    if (offset + bytes <= stagingBytes) {
      staged.push_back({to, staging + offset, bytes});
      to = staging + std::exchange(offset, offset + aligned(bytes));
    }
    if (outcome == Outcome::Success)
      outcome = driver_.copyToHost(to, addressOf(from), bytes, stream_);
  }
  // Synchronise even after an error, so that no copy is still in flight.
  Outcome finished = driver_.streamSynchronize(stream_);
  context_.check(outcome == Outcome::Success ? finished : outcome, "finish the run");
  for (auto [to, from, bytes] : staged)
    std::memcpy(to, from, bytes);
  hasUnfinishedWork_ = hasUnreadChecks_ = false;
  if (profile_)
    readTimings();
  if (!record.launch)
    return;
  recordIsClear_ = false;
  failure_ = {record.launch <= checkers_.size() ? checkers_[record.launch - 1] : nullptr,
              static_cast<std::size_t>(record.check - 1), record.value, record.bound};
}

std::optional<FailedCheck> CudaQueue::wait() {
  if (hasUnreadChecks_ || !downloads_.empty() || profile_)
    synchronize();
  else
    submit();
  return failure_;
}

} // namespace atenc::runtime::cuda
