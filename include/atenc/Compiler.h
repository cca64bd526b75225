#pragma once

#include "atenc/Executable.h"
#include "atenc/Status.h"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace atenc {

namespace compiler {
struct Source;
}

/// A program and its weights, ready to be compiled any number of times. Copies share them.
class Model {
public:
  /// Reads a `.pt2` from `torch.export.save`, or `aten` dialect text with its weights beside it.
  static Result<Model> load(const std::filesystem::path &path);

private:
  friend struct compiler::Source;
  explicit Model(std::shared_ptr<const compiler::Source> source) : source_(std::move(source)) {}

  std::shared_ptr<const compiler::Source> source_;
};

struct CompileOptions {
  std::string target = "cpu";
  /// Optional passes to leave out, by their names in `atenc-opt`.
  std::vector<std::string> disabledPasses;
  /// For `hpu-sim`: a JSON file that describes another machine than the default.
  std::filesystem::path machine;
};

/// Compiles in this process. Several threads may compile at once, even the same model.
Result<Executable> compile(const Model &model, const CompileOptions &options = {});

} // namespace atenc
