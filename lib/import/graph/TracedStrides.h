#pragma once

#include "lib/import/sizes/Symbols.h"

#include "mlir/IR/Operation.h"

namespace atenc::importer {

/// Gives `op` the `aten.dim_order` that PyTorch recorded for the node's first result, and
/// `aten.infer_order` if that does not describe what eager makes of the recorded operands.
/// A node that states a memory format gets `aten.fixed_order` instead.
void recordOrder(const Node &node, const Graph &graph, mlir::Operation *op);

/// Makes the offset explicit if `op` is an `as_strided` of an empty tensor. That offset depends on
/// the strides of dimensions of size 1, which are otherwise unobservable and which atenc drops.
void recordOffsetOfEmptyView(const Node &node, const Graph &graph, Symbols &symbols,
                             mlir::Operation *op);

} // namespace atenc::importer
