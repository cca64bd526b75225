#pragma once

#include "lib/compiler/Source.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

/// How a program's weights lie in memory. A program holds a weight's own elements, and nothing else
/// of the storage that the weight may be a slice of.
namespace atenc::compiler {

/// Gives dense strides to each weight that has gaps between its elements. Strides must have no
/// meaning any more, as after functionalization.
void closeGapsInWeights(mlir::func::FuncOp function);

/// Gives each weight's data the strides that its op states, which a file of weights need not keep.
void layOutWeights(mlir::func::FuncOp function, Weights &weights);

void dropUnusedWeights(mlir::func::FuncOp function, Weights &weights);

} // namespace atenc::compiler
