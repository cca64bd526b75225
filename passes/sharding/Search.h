#pragma once

#include "passes/sharding/Rules.h"

namespace atenc::dist {

/// An op of a function's body, and how it runs.
struct Decision {
  mlir::Operation *op = nullptr;
  /// Its operands, and then what its regions use from outside.
  llvm::SmallVector<mlir::Value> inputs;
  /// With a distribution for each of `inputs`.
  Strategy strategy;
};

/// Decides on every op of the body, in order, for the least cost that it finds. Arguments, and ops
/// and results that have a placement, keep it. Throws `Error`.
std::vector<Decision> chooseStrategies(mlir::func::FuncOp function, const Mesh &mesh);

} // namespace atenc::dist
