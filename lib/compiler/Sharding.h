#pragma once

#include "atenc/Compiler.h"
#include "runtime/program/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// The compiler driver's support for sharded programs. These functions throw `Error`.
namespace atenc::compiler {

/// Attaches the mesh to an imported function, and a placement to each input and weight that a rule
/// matches. Returns warnings.
std::vector<std::string> placeByName(mlir::func::FuncOp function, const Sharding &sharding);

/// The function's mesh; empty unless the function has been partitioned.
runtime::Mesh meshOfProgram(mlir::func::FuncOp function);

/// The runtime step for a collective. The caller fills in its buffers and origin.
runtime::Collective collectiveStep(mlir::Operation *collective);

} // namespace atenc::compiler
