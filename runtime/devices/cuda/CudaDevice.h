#pragma once

#include "runtime/devices/cuda/BuiltinKernels.h"

namespace atenc::runtime::cuda {

/// What `PhaseCall::entry` points to.
struct LoadedEntry : Entry {
  Kernel kernel;
};

/// Opens the GPU lazily. The device must outlive the memory, code and queues that it hands out.
class CudaDevice final : public Device {
public:
  explicit CudaDevice(Platform platform) : platform_(std::move(platform)) {}
  ~CudaDevice() override { workspaces().clear(); }

  bool isPresent() override;
  std::shared_ptr<void> allocate(std::int64_t bytes) override;
  std::shared_ptr<void> placeConstant(const Blob &data, bool isState) override;
  void finishAllWork() override;
  LoadedCode load(const Code &code) override;
  std::unique_ptr<Queue> createQueue() override;

  /// These throw `Error`, which says why if the device is not present.
  Context &context() { return open().context; }
  const BuiltinKernels &builtinKernels() { return open().builtinKernels; }

private:
  struct Opened {
    explicit Opened(const Platform &platform);

    Context context;
    /// Keeps the context current while the members below are constructed.
    std::optional<Context::Current> current;
    BuiltinKernels builtinKernels;
    Owned<Stream> constantStream;
  };

  Opened &open();

  Platform platform_;
  std::mutex mutex_;
  std::unique_ptr<Opened> opened_;
};

/// The device of the target `cuda`.
CudaDevice &gpu();

} // namespace atenc::runtime::cuda
