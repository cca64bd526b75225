#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace atenc::aten {

/// Replaces with a new symbol each stride that makes an input overlap itself, as after `expand` or
/// `unfold`, unless the input has `aten.exact_strides`. The runtime can then copy any tensor into
/// the remaining strides, and still reads a tensor laid out like the example without a copy.
void generalizeOverlappingStrides(mlir::func::FuncOp function);

} // namespace atenc::aten
