#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <string>

namespace atenc::compiler {

/// A function of kernels as a graph in Graphviz's DOT language. Each kernel is a box that lists the
/// ops that were fused into it, and each edge is a tensor in memory.
std::string drawKernels(mlir::func::FuncOp function);

} // namespace atenc::compiler
