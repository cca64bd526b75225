#pragma once

#include "dialects/kernel/Kernel.h"

/// What a kernel has to do, however it is scheduled.
namespace atenc::compiler {

/// The multiplies and adds of its contraction; 0 if it has none.
SymInt flopsOf(kernel::CallOp call);

/// The bytes that it reads and writes, counting no element twice.
SymInt trafficOf(kernel::CallOp call);

} // namespace atenc::compiler
