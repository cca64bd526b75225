#include "lib/targets/cuda/arch/Backend.h"

#include "lib/codegen/Parallel.h"
#include "lib/targets/cuda/arch/CodeGenerator.h"
#include "runtime/base/Error.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace atenc::cuda {

void loadBackendDialects(MLIRContext &context) {
  registerGPUDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  registerNVVMDialectTranslation(context);
  for (StringRef dialect : {"gpu", "llvm", "nvvm"})
    context.getOrLoadDialect(dialect);
  context.loadDialect<cf::ControlFlowDialect, scf::SCFDialect, ub::UBDialect>();
}

std::string findLibdevice() {
  const char *home = std::getenv("CUDA_HOME");
  std::filesystem::path path = std::filesystem::path(home && *home ? home : "/usr/local/cuda") /
                               "nvvm/libdevice/libdevice.10.bc";
  if (std::error_code error; !std::filesystem::is_regular_file(path, error))
    fail(StatusCode::Io, "compiling for cuda needs the CUDA Toolkit, but there is no ",
         path.string(), "; set CUDA_HOME to the toolkit's folder");
  return path;
}

static LogicalResult convertToNvvm(Operation *module) {
  MLIRContext *context = module->getContext();
  LowerToLLVMOptions options(context);
  options.overrideIndexBitwidth(32);
  LLVMTypeConverter types(context, options);
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  // With the least benefit, or they would call libdevice for what is one instruction.
  populateGpuToNVVMConversionPatterns(types, patterns, /*benefit=*/0);

  LLVMConversionTarget target(*context);
  target.addLegalDialect("nvvm");
  target.addLegalOp<gpu::GPUModuleOp>();
  if (failed(applyFullConversion(module, target, std::move(patterns))))
    return failure();
  SmallVector<UnrealizedConversionCastOp> casts;
  module->walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  return success();
}

std::vector<std::string> compileModules(ArrayRef<Operation *> modules, const std::string &libdevice,
                                        CodeFormat format) {
  if (modules.empty())
    return {};
  MLIRContext *context = modules.front()->getContext();
  std::string errors;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    llvm::raw_string_ostream(errors) << "\n" << diagnostic;
  });

  std::vector<std::string> codes(modules.size());
  std::atomic<bool> hasFailed = false;
  compiler::forEachInParallel(*context, modules.size(), [&](size_t position) {
    Operation *module = modules[position];
    llvm::LLVMContext llvmContext;
    std::unique_ptr<llvm::Module> translated;
    if (succeeded(verify(module)) && succeeded(convertToNvvm(module)))
      translated = translateModuleToLLVMIR(module, llvmContext, "kernels");
    if (translated)
      codes[position] = generateCode(*translated, libdevice, format);
    else
      hasFailed = true;
  });
  if (hasFailed)
    fail(StatusCode::Internal, "internal error: cannot generate code for a kernel:", errors);
  return codes;
}

} // namespace atenc::cuda
