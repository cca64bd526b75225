#include "lib/targets/cuda/CudaTarget.h"

#include "dialects/aten/Diagnostics.h"
#include "lib/targets/cuda/ThreadPerPoint.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVM/NVVM/Target.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

#include <filesystem>

using namespace mlir;

namespace atenc::cuda {
namespace {

void loadDialects(MLIRContext &context) {
  DialectRegistry registry;
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  NVVM::registerNVVMTargetInterfaceExternalModels(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<gpu::GPUDialect, LLVM::LLVMDialect, NVVM::NVVMDialect, scf::SCFDialect>();
}

/// The CUDA Toolkit's math library, if there is one.
SmallVector<std::string> findLibdevice() {
  const char *home = std::getenv("CUDA_HOME");
  std::filesystem::path path =
      std::filesystem::path(home ? home : "/usr/local/cuda") / "nvvm/libdevice/libdevice.10.bc";
  return SmallVector<std::string>(std::filesystem::exists(path) ? 1 : 0, path);
}

std::string serialize(ModuleOp module) {
  PassManager passes(module.getContext());
  passes.addPass(createGpuNVVMAttachTarget(
      {.chip = "sm_80", .features = "+ptx78", .linkLibs = findLibdevice()}));
  OpPassManager &device = passes.nest<gpu::GPUModuleOp>();
  device.addPass(arith::createArithExpandOpsPass());
  device.addPass(createSCFToControlFlowPass());
  device.addPass(createConvertGpuOpsToNVVMOps());
  device.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createGpuModuleToBinaryPass({.compilationTarget = "isa"}));
  aten::throwDiagnostics(module.getContext(), [&] { return passes.run(module); });

  gpu::BinaryOp binary = *module.getOps<gpu::BinaryOp>().begin();
  StringRef ptx = cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject().getValue();
  if (ptx.contains(".extern .func"))
    fail(StatusCode::Io,
         "math functions need the CUDA Toolkit's libdevice; set CUDA_HOME to its folder");
  return ptx.rtrim('\0').str();
}

class CudaTarget : public compiler::Target {
public:
  std::string device() const override { return "cuda"; }

  void schedule(func::FuncOp, compiler::Weights &) const override {}

  compiler::CompiledKernels compile(ArrayRef<kernel::CallOp>) const override {
    fail(StatusCode::Unsupported, "unsupported target 'cuda': it can emit ptx, but not run it");
  }

  std::string emit(std::string_view stage, ArrayRef<kernel::CallOp> kernels) const override {
    if (stage != "ptx" && stage != "asm")
      fail(StatusCode::InvalidArgument, "the cuda target has no stage '", stage, "'");
    if (kernels.empty())
      return {};
    MLIRContext *context = kernel::CallOp(kernels.front()).getContext();
    loadDialects(*context);
    OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
    OpBuilder builder = OpBuilder::atBlockEnd(module->getBody());
    builder.setInsertionPointToEnd(
        gpu::GPUModuleOp::create(builder, module->getLoc(), "kernels").getBody());
    for (auto [position, call] : llvm::enumerate(kernels))
      lowerThreadPerPoint(builder, call, concat("kernel", position));
    return serialize(*module);
  }
};

} // namespace

std::unique_ptr<compiler::Target> createTarget() { return std::make_unique<CudaTarget>(); }

} // namespace atenc::cuda
