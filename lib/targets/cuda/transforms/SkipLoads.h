#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cuda {

/// Puts a gather under the condition of the `select` that alone uses it, so that a thread does not
/// fetch what it would discard. It does so only if the address depends on that condition already:
/// any other load would have to wait for it, and might no longer move a whole vector.
void skipDiscardedLoads(kernel::CallOp call);

} // namespace atenc::cuda
