#include "lib/codegen/Launches.h"
#include "lib/codegen/Parallel.h"
#include "lib/targets/cuda/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"

namespace atenc::cuda {
#define GEN_PASS_DEF_CONVERTTONVVM
#include "lib/targets/cuda/Passes.h.inc"
} // namespace atenc::cuda

using namespace mlir;

namespace atenc::cuda {
namespace {

LogicalResult convertToNvvm(Operation *module) {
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
  // Lowest benefit, or these patterns would call libdevice for ops that are one instruction.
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

struct ConvertToNvvmPass : aten::ThrowingPass<impl::ConvertToNvvmBase<ConvertToNvvmPass>> {
  void runOrThrow() override {
    auto modules = codegen::kernelModulesOf<gpu::GPUModuleOp>(getOperation(), deviceName);
    codegen::generateInParallel(getContext(), modules.size(), [&](size_t index) {
      return success(succeeded(verify(modules[index])) && succeeded(convertToNvvm(modules[index])));
    });
  }
};

} // namespace
} // namespace atenc::cuda
