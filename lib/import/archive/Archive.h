#pragma once

#include "atenc/Tensor.h"
#include "lib/import/archive/ExportedProgram.h"
#include "runtime/formats/Zip.h"

namespace atenc::importer {

/// A `.pt2` file. Methods throw `Error`. Returned tensors own their memory, and views of
/// one storage share it.
class Archive {
public:
  /// For a zip archive of another kind, the error says what it is and what to do about it.
  explicit Archive(runtime::InputFile file);

  const ExportedProgram &program() const { return program_; }

  /// A parameter, buffer or constant, or a tensor inside one. Empty for a fake tensor.
  /// Without `mayRead`, also empty unless its storage is in memory for another weight.
  std::optional<Tensor> weight(std::string_view key, bool mayRead = true);
  /// Equal for tied weights, and only for them. Reads no data.
  std::string identityOf(std::string_view key) const;

  /// One for each user input that is a tensor or a number that @main takes, with numbers as 0-d
  /// tensors. Empty if the archive has none, or any that is fake or is not plain data.
  std::vector<Tensor> exampleInputs();

private:
  struct WeightFolder {
    std::string path;
    JsonDocument config;
  };

  struct Place {
    std::string entry;
    Json type;
    /// For a tensor inside a pickled subclass, the attributes that lead to it. `type` is then that
    /// of the outer tensor.
    llvm::SmallVector<llvm::StringRef> attributes;
  };

  Place locate(std::string_view key) const;
  Tensor readInnerTensor(const Place &place);

  runtime::Zip zip_;
  /// The program's name, which is in the names of its entries.
  std::string name_;
  ExportedProgram program_;
  std::vector<WeightFolder> weightFolders_;
};

} // namespace atenc::importer
