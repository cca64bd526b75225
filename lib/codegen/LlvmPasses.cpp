#include "lib/codegen/LlvmPasses.h"

#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace atenc::codegen {

std::shared_mutex &llvmMutex() {
  static std::shared_mutex mutex;
  return mutex;
}

void runLlvmPasses(llvm::Module &module, llvm::TargetMachine &machine, std::string_view pipeline) {
  llvm::PassBuilder builder(&machine);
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

std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine, CodeFormat format) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::LlvmText) {
    stream << module;
  } else {
    llvm::legacy::PassManager passes;
    [[maybe_unused]] bool isRefused = machine.addPassesToEmitFile(
        passes, stream, /*DwoOut=*/nullptr,
        format == CodeFormat::Object ? llvm::CodeGenFileType::ObjectFile
                                     : llvm::CodeGenFileType::AssemblyFile);
    assert(!isRefused && "a target asks only for the formats that it has");
    passes.run(module);
  }
  return std::string(code);
}

} // namespace atenc::codegen
