#pragma once

#include "dialects/kernel/Kernel.h"

/// Cost measures of a kernel that do not depend on its schedule.
namespace atenc::kernel {

/// The multiplies and adds of its contraction; 0 if it has none.
SymInt flopsOf(CallOp call);

/// The bytes that it reads and writes, counting no element twice.
SymInt trafficOf(CallOp call);

} // namespace atenc::kernel
