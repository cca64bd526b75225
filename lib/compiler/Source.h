#pragma once

#include "atenc/Compiler.h"
#include "dialects/aten/WeightStore.h"
#include "runtime/base/SafepointMutex.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <mutex>

namespace atenc::compiler {

using aten::Weights;

/// What a `Model` holds.
struct Source {
  /// A context with the `aten` and `func` dialects, and an empty module.
  Source();

  std::unique_ptr<mlir::MLIRContext> context;
  /// Holds a function for each entry, verified.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// Weights without data, as in an archive of fake tensors, have no entry.
  mutable Weights weights;
  /// Some weights have memory that was never initialised, and that nobody should read.
  bool hasBlankWeights = false;

  struct Entry {
    std::string name;
    std::vector<Tensor> exampleInputs;
  };
  /// In the order of the functions.
  std::vector<Entry> entries;
  /// Held while the context is in use, because all its users share one diagnostic handler.
  mutable runtime::SafepointMutex mutex;

  static Model intoModel(std::shared_ptr<const Source> source) { return Model(std::move(source)); }
  static const Source &of(const Model &model) { return *model.source_; }
  /// Moves the weights out of `model` if it is their sole owner, and otherwise copies the map.
  static Weights takeWeights(Model &model);
};

} // namespace atenc::compiler
