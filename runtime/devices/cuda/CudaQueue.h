#pragma once

#include "runtime/devices/cuda/BlockCache.h"
#include "runtime/devices/cuda/CudaDevice.h"

namespace atenc::runtime::cuda {

/// Batches launches until something needs their results, and then submits them together to the
/// caller's stream. `wait` blocks only if the host needs downloads, check results or timings.
class CudaQueue final : public Queue {
public:
  /// The context must be current.
  explicit CudaQueue(CudaDevice &device);
  ~CudaQueue() override;

  void begin(const RunOptions &options, Profile *profile) override;
  void end() noexcept override;
  std::shared_ptr<void> allocate(std::int64_t bytes) override;
  void upload(void *to, const void *from, std::int64_t bytes) override;
  void download(void *to, const void *from, std::int64_t bytes) override;
  std::optional<FailedCheck> launch(const PhaseCall &call) override;
  std::optional<FailedCheck> wait() override;
  void expectResident(const Tensor &tensor, const std::string &name) override;
  void copy(const Tensor &from, const Tensor &to) override;

private:
  struct Download {
    void *to = nullptr;
    const void *from = nullptr;
    std::int64_t bytes = 0;
  };
  struct Timing {
    const Launch *launch = nullptr;
    Owned<Event> start, stop;
  };

  void useStream(Stream stream);
  void addKernel(const LoadedEntry &entry, const PhaseCall &call);
  bool addMatmul(const Gemm &gemm, const PhaseCall &call);
  void submit();
  void submitTimed(const Launch *launch);
  /// Completes pending downloads before later work can overwrite their source.
  void finishDownloads();
  void synchronize();
  void readTimings();

  /// Declared first, so the context stays current while the other members are destroyed.
  std::optional<Context::Current> current_;
  CudaDevice &device_;
  Context &context_;
  const Driver &driver_;
  const BuiltinKernels &builtinKernels_;
  std::shared_ptr<BlockCache> blocks_;
  Matmuls matmuls_;
  Submitter submitter_;
  std::shared_ptr<void> errorRecord_;
  GrowingBlock matmulWorkspace_;
  /// Page-locked, so that small downloads overlap instead of each waiting for the GPU.
  Owned<void *> staging_;
  /// Recorded after the last run's work, which a run on another stream must wait for.
  Owned<Event> lastRun_;

  Stream stream_ = nullptr;
  unsigned long long streamId_ = 0;
  bool usesGraphs_ = false, usesLibrary_ = false;
  Batch batch_;
  std::vector<Download> downloads_;
  /// This run's launches that make checks. `ErrorRecord::launch` is a 1-based index into them.
  std::vector<const Launch *> checkers_;
  /// The launch whose matmul runs on cuBLASLt, which decides `Entry::When` for its kernels.
  const Launch *takenByLibrary_ = nullptr;
  bool hasUnreadChecks_ = false, recordIsClear_ = false, hasUnfinishedWork_ = false;
  std::optional<FailedCheck> failure_;

  Profile *profile_ = nullptr;
  std::vector<Timing> timings_;
  std::function<std::string()> report_;
};

} // namespace atenc::runtime::cuda
