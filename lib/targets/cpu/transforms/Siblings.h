#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cpu {

/// Whether `call` and the next kernel are products of the same rows, such as an attention's
/// projections, whose tasks the threads may share out as one job. Memory must be planned.
bool isSiblingOfNext(kernel::CallOp call);

} // namespace atenc::cpu
