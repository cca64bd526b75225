#include "lib/targets/cpu/llvm/CodeGenerator.h"

#include "lib/targets/cpu/llvm/Lowering.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace atenc::cpu {

/// Kernels arrive vectorised and unrolled, so cleaning up is all that is left to do.
constexpr llvm::StringLiteral pipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce)";

std::shared_mutex &llvmMutex() {
  static std::shared_mutex mutex;
  return mutex;
}

static const llvm::Target &findTarget(const llvm::Triple &triple) {
  static const llvm::Target *const target = [&] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  assert(target && "the target was just registered");
  return *target;
}

CodeGenerator::CodeGenerator(const Machine &machine) : machine_(machine) {
  std::shared_lock lock(llvmMutex());
  llvm::Triple triple("x86_64-unknown-linux-gnu");
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  // The name is for tuning only: it would bring features that a virtual machine may have hidden.
  std::string features = llvm::join(
      llvm::map_range(machine.features, [](const std::string &name) { return "+" + name; }), ",");
  target_.reset(findTarget(triple).createTargetMachine(triple, "x86-64", features, options,
                                                       llvm::Reloc::PIC_, std::nullopt,
                                                       llvm::CodeGenOptLevel::Default));
}

CodeGenerator::~CodeGenerator() = default;

mlir::LogicalResult CodeGenerator::lower(mlir::ModuleOp module) const {
  if (failed(mlir::verify(module)))
    return mlir::failure();
  module->setAttr(mlir::LLVM::LLVMDialect::getDataLayoutAttrName(),
                  mlir::StringAttr::get(module.getContext(),
                                        target_->createDataLayout().getStringRepresentation()));
  lowerHalves(module, machine_);
  lowerMath(module, machine_);
  lowerArithmetic(module);
  return convertToLlvmDialect(module);
}

void CodeGenerator::configure(llvm::Module &module) const {
  module.setTargetTriple(target_->getTargetTriple());
  module.setPICLevel(llvm::PICLevel::BigPIC);
  std::string vectorBits = std::to_string(machine_.registerBytes * 8);
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    function.addFnAttr("tune-cpu", machine_.name);
    // Otherwise the tuning for Intel's processors splits 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
  }
}

void CodeGenerator::optimize(llvm::Module &module) const {
  llvm::PassBuilder builder(target_.get());
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

std::string CodeGenerator::emit(llvm::Module &module, CodeFormat format) const {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::LlvmText) {
    stream << module;
  } else {
    llvm::legacy::PassManager passes;
    [[maybe_unused]] bool isRefused = target_->addPassesToEmitFile(
        passes, stream, /*DwoOut=*/nullptr,
        format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                     : llvm::CodeGenFileType::AssemblyFile);
    assert(!isRefused && "x86 has both formats");
    passes.run(module);
  }
  return std::string(code);
}

std::optional<std::string> CodeGenerator::compile(mlir::ModuleOp module, CodeFormat format) {
  if (failed(lower(module)))
    return std::nullopt;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> translated =
      mlir::translateModuleToLLVMIR(module, context, "kernels");
  if (!translated)
    return std::nullopt;
  std::shared_lock lock(llvmMutex());
  configure(*translated);
  optimize(*translated);
  return emit(*translated, format);
}

} // namespace atenc::cpu
