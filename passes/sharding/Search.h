#pragma once

#include "passes/sharding/Rules.h"

namespace atenc::dist {

/// The sharding strategy chosen for one op of a function's body.
struct Decision {
  mlir::Operation *op = nullptr;
  /// The op's operands, followed by the values that its regions capture.
  llvm::SmallVector<mlir::Value> inputs;
  /// With a distribution for each of `inputs`.
  Strategy strategy;
};

/// Chooses a strategy for every op of the body, in order, with the lowest total cost that it finds.
/// Arguments keep their placement, as do ops and results that have one. Throws `Error`.
std::vector<Decision> chooseStrategies(mlir::func::FuncOp function, const Mesh &mesh);

} // namespace atenc::dist
