#include "lib/targets/cpu/llvm/Backend.h"

#include "lib/codegen/Parallel.h"
#include "lib/targets/cpu/llvm/CachedCode.h"
#include "lib/targets/cpu/llvm/Linker.h"
#include "runtime/base/Error.h"
#include "runtime/base/Pool.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

using namespace mlir;

namespace atenc::cpu {

void loadBackendDialects(MLIRContext &context) {
  registerBuiltinDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  context.loadDialect<arith::ArithDialect, cf::ControlFlowDialect, func::FuncDialect,
                      LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect, ub::UBDialect,
                      vector::VectorDialect>();
}

static std::vector<std::string> compileAll(std::span<const ModuleOp> modules,
                                           const Processor &processor, CodeFormat format) {
  if (modules.empty())
    return {};
  MLIRContext *context = modules.front()->getContext();
  std::string errors;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    llvm::raw_string_ostream(errors) << "\n" << diagnostic.getLocation() << ": " << diagnostic;
  });

  ObjectCache cache(format == CodeFormat::Object ? ObjectCache::defaultFolder() : "");
  std::vector<std::string> codes(modules.size());
  runtime::Pool<CodeGenerator> generators;
  std::atomic<bool> hasFailed = false;
  compiler::forEachInParallel(*context, modules.size(), [&](std::size_t index) {
    auto generator = generators.take(processor);
    std::optional<std::string> code = format == CodeFormat::Object
                                          ? compileThrough(cache, *generator, modules[index])
                                          : generator->compile(modules[index], format);
    if (code)
      codes[index] = std::move(*code);
    else
      hasFailed = true;
  });
  if (hasFailed)
    fail(StatusCode::Internal, "internal error: cannot generate code for a kernel:", errors);
  return codes;
}

Blob compileToImage(std::span<const ModuleOp> modules, const Processor &processor) {
  return linkImage(compileAll(modules, processor, CodeFormat::Object));
}

std::string compileToLlvmText(ModuleOp module, const Processor &processor) {
  return compileAll({&module, 1}, processor, CodeFormat::LlvmText).front();
}

std::string compileToAssembly(ModuleOp module, const Processor &processor) {
  return compileAll({&module, 1}, processor, CodeFormat::Assembly).front();
}

} // namespace atenc::cpu
