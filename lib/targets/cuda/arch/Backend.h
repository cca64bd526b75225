#pragma once

#include "lib/codegen/LlvmPasses.h"

#include "mlir/IR/Operation.h"

#include <string>
#include <vector>

namespace atenc::cuda {

using compiler::CodeFormat;

void loadBackendDialects(mlir::MLIRContext &context);

/// The path of the CUDA Toolkit's math library. Throws `Error` if there is none.
std::string findLibdevice();

/// Compiles `gpu.module` ops in parallel, and uses them up. Throws `Error`.
std::vector<std::string> compileModules(llvm::ArrayRef<mlir::Operation *> modules,
                                        const std::string &libdevice, CodeFormat format);

} // namespace atenc::cuda
