#pragma once

#include "atenc/Tensor.h"

#include "mlir/IR/Operation.h"

#include <map>

namespace atenc::aten {

/// Tensors by the keys of `aten.weight` ops. Tied weights view the same memory.
using Weights = std::map<std::string, Tensor, std::less<>>;

/// While a store lives, the passes that run in `context` find the weights' data in `weights`, and
/// keep it in step with the IR. Stores nest.
class WeightStore {
public:
  WeightStore(mlir::MLIRContext *context, Weights &weights);
  WeightStore(const WeightStore &) = delete;
  WeightStore &operator=(const WeightStore &) = delete;
  ~WeightStore() { current_ = outer_; }

  /// Null outside a compile, as in `atenc-opt`. A pass then changes the IR alone, as it would if
  /// every weight had data.
  static Weights *in(mlir::MLIRContext *context);

private:
  Weights *&current_;
  Weights *outer_;
};

/// Whether export made the name up, for a tensor that is no parameter or buffer. It numbers those
/// from 0 in each graph.
bool isNamedByExport(llvm::StringRef key);

/// Frees the data of each weight that no op under `root` names.
void dropUnusedWeights(mlir::Operation *root, Weights &weights);

} // namespace atenc::aten
