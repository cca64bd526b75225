#pragma once

#include "lib/targets/cpu/arch/Processor.h"
#include "lib/targets/cpu/transforms/Dependence.h"

/// The choices that make a neutral kernel a CPU's. They change its speed, never its meaning.
namespace atenc::cpu {

/// On a call: the last loop of its domain runs in vectors. Without it, those of its sweeps do.
inline constexpr llvm::StringLiteral vectorDomainAttr = "cpu.vector_domain";

/// Picks the loops to run in vectors, and moves them innermost.
void chooseVectorLoops(kernel::CallOp call, const Processor &processor);

/// Where a sweep would compute again a costly value of an earlier one, as softmax does with its
/// exponentials, keeps that value in the result's memory instead.
void keepValuesBetweenSweeps(kernel::CallOp call);

/// Roughly the cycles that one vector step of `block` takes, sweeps included.
SymInt cyclesOf(mlir::Block &block);

} // namespace atenc::cpu
