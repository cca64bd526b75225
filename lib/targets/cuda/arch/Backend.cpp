#include "lib/targets/cuda/arch/Backend.h"

#include "lib/codegen/Parallel.h"
#include "lib/targets/cuda/arch/CodeGenerator.h"
#include "runtime/base/Error.h"

#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace atenc::cuda {

/// The path of the CUDA Toolkit's math library.
static std::string findLibdevice() {
  const char *home = std::getenv("CUDA_HOME");
  std::filesystem::path path = std::filesystem::path(home && *home ? home : "/usr/local/cuda") /
                               "nvvm/libdevice/libdevice.10.bc";
  if (std::error_code error; !std::filesystem::is_regular_file(path, error))
    fail(StatusCode::Io, "compiling for cuda needs the CUDA Toolkit, but there is no ",
         path.string(), "; set CUDA_HOME to the toolkit's folder");
  return path;
}

std::vector<std::string> compileModules(ArrayRef<Operation *> modules, CodeFormat format) {
  std::string libdevice = findLibdevice();
  if (modules.empty())
    return {};
  MLIRContext &context = *modules.front()->getContext();
  registerGPUDialectTranslation(context);
  registerLLVMDialectTranslation(context);
  registerNVVMDialectTranslation(context);
  std::vector<std::string> codes(modules.size());
  codegen::generateInParallel(context, modules.size(), [&](size_t position) {
    llvm::LLVMContext llvmContext;
    std::unique_ptr<llvm::Module> translated =
        translateModuleToLLVMIR(modules[position], llvmContext, "kernels");
    if (translated)
      codes[position] = generateCode(*translated, libdevice, format);
    return success(translated != nullptr);
  });
  return codes;
}

} // namespace atenc::cuda
