#pragma once

#include "runtime/formats/StoredTensor.h"

#include <filesystem>
#include <optional>

namespace atenc::tools {

/// A value of `--inputs` or `--expect`: `FILE` or `NAME=FILE`, where `-` is standard input.
struct TensorSource {
  explicit TensorSource(const std::string &word);

  std::optional<std::string> name;
  std::filesystem::path path;
};

/// The tensors in the files that a flag names. Methods throw `Error`.
class GivenTensors {
public:
  struct Wanted {
    std::string name;
    bool isOptional = false;
    bool hasPosition = true;
  };

  explicit GivenTensors(const std::vector<std::string> &words);

  /// The tensor for each of `wanted`, if there is one; docs/files.md gives the rules. Warns of any
  /// that is left over. `noun` is "input" or "output".
  std::vector<std::optional<Tensor>> match(const std::vector<Wanted> &wanted,
                                           const std::string &noun) const;

private:
  struct Given {
    runtime::StoredTensor stored;
    std::filesystem::path path;
    /// The tensor is in a file of several, which may hold more than the model takes.
    bool mayBeSpare = false;
    /// The tensor has no name of its own, and is named after its file.
    bool isNameless = false;
  };

  /// For each of `given_`, its position in `wanted`.
  std::vector<std::optional<std::size_t>> assign(const std::vector<Wanted> &wanted) const;

  std::vector<Given> given_;
};

} // namespace atenc::tools
