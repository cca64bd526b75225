#pragma once

#include "atenc/Compiler.h"

#include <map>

namespace atenc::compiler {

/// Builds a model from its entries, one at a time. No MLIR type appears. Methods throw `Error`.
class ModelBuilder {
public:
  using Weights = std::map<std::string, Tensor, std::less<>>;

  explicit ModelBuilder(std::size_t entries);
  ModelBuilder(const ModelBuilder &) = delete;
  ModelBuilder &operator=(const ModelBuilder &) = delete;
  ~ModelBuilder();

  /// A `.pt2` or `.mlir` file.
  void addFile(const std::string &entry, const std::filesystem::path &path);

  /// The JSON of an archive's `models/model.json`. The model aliases `weights` without copying, as
  /// may programs compiled from it. A weight missing from the map has no data.
  void addGraph(const std::string &entry, std::string_view json, const Weights &weights);

  /// Gives each weight without data uninitialised memory, which is enough for an estimate.
  void fillWithBlankWeights();

  Model finish() &&;

private:
  class Linker;
  std::unique_ptr<Linker> linker_;
};

} // namespace atenc::compiler
