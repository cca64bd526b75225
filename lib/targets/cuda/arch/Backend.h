#pragma once

#include "lib/codegen/LlvmPasses.h"

#include "mlir/IR/Operation.h"

#include <string>
#include <vector>

namespace atenc::cuda {

using codegen::CodeFormat;

/// Compiles `gpu.module` ops that hold the `llvm` and `nvvm` dialects, in parallel. Throws `Error`,
/// also if there is no CUDA Toolkit, whose math library they may call.
std::vector<std::string> compileModules(llvm::ArrayRef<mlir::Operation *> modules,
                                        CodeFormat format);

} // namespace atenc::cuda
