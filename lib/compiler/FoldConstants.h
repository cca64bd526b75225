#pragma once

#include "lib/compiler/Source.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace atenc::compiler {

/// Runs the kernels that give the same result in every run, and replaces those results with
/// weights, which it adds. The function is on the host and fused, and its memory is not yet
/// planned. The kernels are those for `cpu`, if they can run here. Throws `Error`.
void foldConstants(mlir::func::FuncOp function, Weights &weights, std::string_view cpu);

} // namespace atenc::compiler
