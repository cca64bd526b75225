#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace atenc::aten {

/// Makes a symbol of each stride by which an input repeats elements, as after `expand` or `unfold`,
/// unless the input has `aten.exact_strides`. A run can copy any tensor into the strides that
/// remain, and still reads one that is like the example where it lies.
void generalizeOverlappingStrides(mlir::func::FuncOp function);

} // namespace atenc::aten
