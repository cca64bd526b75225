#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::kernel {

/// Removes dead code and common subexpressions, merges adjacent loops that are contiguous in every
/// access, and names loops by position, so that equivalent kernels have identical IR.
void simplifyKernel(CallOp call);

} // namespace atenc::kernel
