#include "lib/targets/cuda/CudaTarget.h"

#include "lib/targets/cuda/arch/Backend.h"
#include "lib/targets/cuda/emit/Schedules.h"
#include "lib/targets/cuda/emit/Sort.h"
#include "lib/targets/cuda/transforms/SkipLoads.h"
#include "runtime/base/Error.h"

using namespace mlir;

namespace atenc::cuda {
namespace {

void addPhases(KernelModule &kernel) {
  kernel::CallOp call = kernel.call();
  if (kernel::volumeOf(call.getDomain()) == 0)
    return;
  if (isSort(call))
    return scheduleSort(kernel);
  // A result with no elements has no body.
  if (call.getBody()->empty())
    return;
  Body body(call);
  if (call.getOrdered())
    scheduleScatter(kernel, body);
  else if (!call.getOps<kernel::ContractOp>().empty())
    scheduleMatmul(kernel, body);
  else if (!call.getOps<kernel::SweepOp>().empty())
    scheduleSweeps(kernel, body);
  else
    schedulePointwise(kernel, body);
}

class CudaTarget : public compiler::Target {
public:
  std::string device() const override { return "cuda"; }

  bool takesHostScalars() const override { return true; }

  /// A kernel has room for 512 parameters, and each input may bring sizes of its own.
  unsigned maxKernelInputs() const override { return 96; }

  void schedule(func::FuncOp function, compiler::Weights &) const override {
    llvm::for_each(kernel::kernelsOn(function, device()), skipDiscardedLoads);
    wrapSorts(function, device());
  }

  compiler::CompiledKernels compile(ArrayRef<kernel::CallOp> kernels) const override {
    compiler::CompiledKernels compiled;
    runtime::cuda::Image image;
    image.modules = generate(kernels, CodeFormat::Assembly, [&](const KernelModule &kernel) {
      runtime::Launch &launch = compiled.launches.emplace_back(kernel.launch());
      for (runtime::Phase &phase : launch.phases)
        phase.entry += image.entries.size();
      llvm::append_range(image.entries, kernel.entries());
      for (size_t entry = 0; entry < kernel.entries().size(); ++entry)
        compiled.code.entries.push_back(kernel.nameOf(entry));
    });
    compiled.code.image = runtime::cuda::encodeImage(image);
    return compiled;
  }

  std::string emit(std::string_view stage, ArrayRef<kernel::CallOp> kernels) const override {
    if (stage != "llvm" && stage != "ptx" && stage != "asm")
      fail(StatusCode::InvalidArgument, "the cuda target has no stage '", stage, "'");
    bool isPtx = stage != "llvm";
    std::string text;
    for (StringRef module : generate(kernels, isPtx ? CodeFormat::Assembly : CodeFormat::LlvmText,
                                     [](const KernelModule &) {}))
      // Without their headers, the later modules make one with the first.
      text += isPtx && !text.empty() ? module.split(".address_size 64\n").second : module;
    return text;
  }

private:
  /// A module for each kernel that has any code.
  static std::vector<std::string> generate(ArrayRef<kernel::CallOp> kernels, CodeFormat format,
                                           function_ref<void(const KernelModule &)> describe) {
    std::string libdevice = findLibdevice();
    std::vector<KernelModule> lowered;
    std::vector<Operation *> modules;
    for (kernel::CallOp call : kernels) {
      KernelModule &kernel = lowered.emplace_back(call, concat("kernel", lowered.size()));
      addPhases(kernel);
      describe(kernel);
      if (!kernel.entries().empty())
        modules.push_back(kernel.module());
    }
    return compileModules(modules, libdevice, format);
  }
};

} // namespace

std::unique_ptr<compiler::Target> createTarget() { return std::make_unique<CudaTarget>(); }

} // namespace atenc::cuda
