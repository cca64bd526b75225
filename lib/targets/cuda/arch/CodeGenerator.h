#pragma once

#include "lib/targets/cuda/arch/Backend.h"

namespace atenc::cuda {

/// Links in what `module` calls of libdevice, cleans it up and prints it. Throws `Error`.
std::string generateCode(llvm::Module &module, const std::string &libdevice, CodeFormat format);

} // namespace atenc::cuda
