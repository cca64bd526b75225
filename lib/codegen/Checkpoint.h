#pragma once

#include <cstdint>

/// LLVM and MLIR are built without exceptions, so neither an interruption nor a failed allocation
/// can unwind through them. A compile therefore tests for both between its steps.
namespace atenc::codegen {

/// Whether the process could allocate `bytes` and still have enough memory for one compile step.
bool canSpare(std::int64_t bytes);

/// A `runtime::safepoint` that also throws `Error` if too little memory is left for the next step.
void checkpoint();

} // namespace atenc::codegen
