#include "runtime/devices/cuda/CudaDevice.h"

#include "runtime/base/Error.h"
#include "runtime/devices/cuda/CudaQueue.h"

namespace atenc::runtime::cuda {
namespace {

/// Kernels come in module order, so the search starts at `latest`, the module of the last hit.
Kernel findKernel(const Context &context, std::span<const std::shared_ptr<OpaqueModule>> modules,
                  std::size_t &latest, const std::string &name) {
  for (std::size_t tried = 0; tried < modules.size();
       ++tried, latest = (latest + 1) % modules.size()) {
    const std::shared_ptr<OpaqueModule> &module = modules[latest];
    Function function = nullptr;
    Outcome outcome = context.driver.moduleGetFunction(&function, module.get(), name.c_str());
    if (outcome == Outcome::NotFound)
      continue;
    context.check(outcome, "load a kernel");
    return {function, module};
  }
  fail(StatusCode::InvalidModel, "invalid CUDA code: there is no kernel '", name, "'");
}

} // namespace

CudaDevice::Opened::Opened(const Platform &platform)
    : context(platform), current(std::in_place, context), builtinKernels(context),
      constantStream(context.createStream()) {
  current.reset();
}

CudaDevice::Opened &CudaDevice::open() {
  std::scoped_lock lock(mutex_);
  if (!opened_)
    opened_ = std::make_unique<Opened>(platform_);
  return *opened_;
}

bool CudaDevice::isPresent() {
  return guarded([this] { open(); }).ok();
}

std::shared_ptr<void> CudaDevice::allocate(std::int64_t bytes) {
  Context::Current current(context());
  if (std::shared_ptr<void> memory = context().tryAllocate(bytes))
    return memory;
  workspaces().clear();
  if (std::shared_ptr<void> memory = context().tryAllocate(bytes))
    return memory;
  context().failToAllocate(bytes);
}

std::shared_ptr<void> CudaDevice::placeConstant(const Blob &data, bool) {
  std::shared_ptr<void> memory = allocate(std::ssize(data.bytes));
  if (data.bytes.empty())
    return memory;
  Context &gpu = context();
  Context::Current current(gpu);
  Stream stream = open().constantStream.get();
  const char *action = "copy a weight to the GPU";
  gpu.check(gpu.driver.copyToDevice(addressOf(memory.get()), data.bytes.data(), data.bytes.size(),
                                    stream),
            action);
  gpu.check(gpu.driver.streamSynchronize(stream), action);
  return memory;
}

void CudaDevice::finishAllWork() {
  Context::Current current(context());
  context().finishAllWork();
}

LoadedCode CudaDevice::load(const Code &code) {
  Image image = decodeImage(code.image);
  if (image.entries.size() != code.entries.size())
    fail(StatusCode::InvalidModel, "invalid CUDA code: expects ", code.entries.size(),
         " entries, but it has ", image.entries.size());
  Context::Current current(context());
  std::vector<std::shared_ptr<OpaqueModule>> modules;
  for (const std::string &ptx : image.modules)
    modules.push_back(context().loadModule(ptx));
  auto entries = std::make_shared<std::vector<LoadedEntry>>();
  for (std::size_t i = 0, latest = 0; i < image.entries.size(); ++i)
    entries->push_back(
        {image.entries[i], image.entries[i].gemm
                               ? Kernel()
                               : findKernel(context(), modules, latest, code.entries[i])});
  LoadedCode loaded{.owner = entries};
  for (LoadedEntry &entry : *entries)
    loaded.entries.push_back(&entry);
  return loaded;
}

std::unique_ptr<Queue> CudaDevice::createQueue() {
  Context::Current current(context());
  return std::make_unique<CudaQueue>(*this);
}

CudaDevice &gpu() {
  // Never destroyed, since an executable with static storage may be destroyed later.
  static auto *device = new CudaDevice({[] { return loadDriver(); }, blas::loadLibrary});
  return *device;
}

extern "C" const DeviceRegistration atencCudaDevice("cuda", []() -> Device & { return gpu(); });

} // namespace atenc::runtime::cuda
