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

/// Whether the function of `weight`, an `aten.weight` that is not fused yet, ends by writing to it.
bool isWrittenHere(mlir::Operation *weight);

/// The data of an `aten.weight` that no entry writes to, between `--aten-mark-state` and fusion.
/// Null for any other value, and outside a compile.
const Tensor *constantDataOf(mlir::Value value);

/// Whether export made the name up, for a tensor that is no parameter or buffer. It numbers those
/// from 0 in each graph.
bool isNamedByExport(llvm::StringRef key);

/// Frees the data of each weight that no op under `root` names.
void dropUnusedWeights(mlir::Operation *root, Weights &weights);

} // namespace atenc::aten
