#pragma once

#include "passes/sharding/Rules.h"

/// Builds one rank's part of each op, from primitives and collectives. The current `Scope` must
/// insert just before the original, unpartitioned op.
namespace atenc::dist {

/// This rank's part under `to` of the tensor of shape `whole`, given its part under `from`.
aten::Expr redistribute(const aten::Expr &local, const Shape &whole, const Distribution &from,
                        const Distribution &to, const Mesh &mesh);

/// This rank's part of the result of `op`, given its parts of the operands under `strategy`.
aten::Expr localResult(mlir::Operation *op, std::vector<aten::Expr> operands,
                       const Strategy &strategy, const Mesh &mesh);

} // namespace atenc::dist
