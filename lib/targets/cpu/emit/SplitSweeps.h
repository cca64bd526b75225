#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/transforms/Dependence.h"

namespace atenc::cpu {

/// Whether the kernel has too few points to share between threads, but sweeps long enough.
bool shouldSplitSweeps(kernel::CallOp call);

/// Cuts each sweep into a fixed number of chunks, so that results do not depend on the number of
/// threads. Each reduction and scan gets a phase that combines each chunk, and later phases combine
/// the chunks: all of them for a reduction, and the earlier ones for a scan.
void emitSplitSweeps(KernelModule &kernel, const Dependence &dependence);

} // namespace atenc::cpu
