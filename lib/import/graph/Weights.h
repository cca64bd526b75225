#pragma once

#include "lib/import/archive/Archive.h"
#include "lib/import/sizes/Symbols.h"

namespace atenc::importer {

/// Tensors by the keys of `aten.weight` ops.
using Weights = std::map<std::string, Tensor, std::less<>>;

/// Gives the data of the weight with a key, or nothing if it has none. May throw `Error`.
/// Without `mayRead`, it may also give nothing for data that is not in memory yet.
using FindWeight = std::function<std::optional<Tensor>(std::string_view key, bool mayRead)>;

/// The tensor that `value` may alias, found by looking through views and in-place ops.
mlir::Value baseOf(mlir::Value value);

/// Builds the `aten.weight` ops of one function.
class WeightImporter {
public:
  WeightImporter(FindWeight find, Symbols &symbols) : find_(std::move(find)), symbols_(symbols) {}

  /// The weight, of a recorded type, in the current scope. Identical views are one value.
  aten::Expr import(const InputSpec &spec, Json type);

  /// Records the name of an unread weight if it is tied to a used one: export attributes all uses
  /// of tied weights to one of their names.
  void keepNameIfTied(const InputSpec &spec);

  /// Once the body is complete: drops what it does not use, and gives the data of the rest. A 0-d
  /// constant becomes a number, unless the weights are `shared` with a graph that may write to it.
  Weights finish(mlir::Block &body, aten::FunctionState &state, bool shared);

private:
  struct Weight {
    InputSpec spec;
    mlir::Value value;
    Tensor data;
  };

  void expectNoOverlap(const Weight &mutated) const;

  FindWeight find_;
  Symbols &symbols_;
  /// The weights that have data, and their indices by data address.
  std::vector<Weight> weights_;
  std::multimap<const void *, std::size_t> byAddress_;
};

} // namespace atenc::importer
