#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::fusion {

/// Removes what is unused or repeated, merges loops that every access steps through as one, and
/// names the loops by position, so that equal kernels read the same.
void simplifyKernel(kernel::CallOp call);

} // namespace atenc::fusion
