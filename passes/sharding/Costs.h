#pragma once

#include "passes/sharding/Rules.h"

/// A cost model, in rough microseconds for ranks on one machine. Costs only choose
/// among correct programs.
namespace atenc::dist {

/// The cost of redistributing `tensor`.
double costOfMoving(mlir::Value tensor, const Distribution &from, const Distribution &to,
                    const Mesh &mesh);

/// The cost of one rank's share of the op. Without this term, gathering early and repeating all the
/// work on every rank would often look cheapest.
double costOfRunning(mlir::Operation *op, const Strategy &strategy, const Mesh &mesh);

} // namespace atenc::dist
