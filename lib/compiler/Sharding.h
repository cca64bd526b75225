#pragma once

#include "atenc/Sharding.h"
#include "runtime/program/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// What the driver adds for a sharded program. These throw `Error`.
namespace atenc::compiler {

/// Gives an imported function its mesh, and the inputs and weights that the rules name their
/// placements. Returns warnings.
std::vector<std::string> placeByName(mlir::func::FuncOp function, const Sharding &sharding);

/// Of no ranks, unless the function has been partitioned.
runtime::Mesh meshOfProgram(mlir::func::FuncOp function);

/// The step for a collective, without its buffers and its origin.
runtime::Collective collectiveStep(mlir::Operation *collective);

} // namespace atenc::compiler
