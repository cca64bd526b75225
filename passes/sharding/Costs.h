#pragma once

#include "passes/sharding/Rules.h"

/// Rough microseconds on the ranks of one machine. They decide only between correct programs.
namespace atenc::dist {

/// Of giving `tensor` another distribution.
double costOfMoving(mlir::Value tensor, const Distribution &from, const Distribution &to,
                    const Mesh &mesh);

/// Of one rank's share of the op. Without it, to gather early and then do all of the work on every
/// rank would often look best.
double costOfRunning(mlir::Operation *op, const Strategy &strategy, const Mesh &mesh);

} // namespace atenc::dist
