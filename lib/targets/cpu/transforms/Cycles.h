#pragma once

#include "dialects/kernel/Kernel.h"

namespace atenc::cpu {

/// Roughly the cycles that one vector step takes. For a block, they include its sweeps.
std::int64_t cyclesOf(mlir::Operation &op);
SymInt cyclesOf(mlir::Block &block);

} // namespace atenc::cpu
