#pragma once

#include "lib/targets/cpu/emit/KernelModule.h"
#include "lib/targets/cpu/transforms/Dependence.h"

namespace atenc::cpu {

/// Whether the domain is too small to parallelise, but a sweep is long enough to split instead.
bool shouldSplitSweeps(kernel::CallOp call);

/// Cuts each sweep into a fixed number of chunks, so that results do not depend on the number of
/// threads. Each reduction and scan gets a phase that computes a partial result per chunk. Later
/// phases combine the partials: all of them for a reduction, and the preceding ones for a scan.
void emitSplitSweeps(KernelModule &kernel, const Dependence &dependence);

} // namespace atenc::cpu
