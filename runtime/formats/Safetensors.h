#pragma once

#include "runtime/base/InputFile.h"
#include "runtime/formats/StoredTensor.h"

#include <filesystem>
#include <map>
#include <utility>

/// The safetensors format. Functions throw `Error`.
namespace atenc::runtime {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

struct SafetensorsFile {
  using Metadata = std::map<std::string, std::string>;

  /// Reads the header.
  explicit SafetensorsFile(const InputFile &file);

  /// Ordered by name.
  StoredTensors tensors;
  Metadata metadata;
};

/// All of a file's tensors, ordered by name.
NamedTensors readSafetensors(const std::filesystem::path &path);

/// Atomically writes a file of tensors, which may have any strides.
void writeSafetensors(const std::filesystem::path &path, const NamedTensors &tensors,
                      const SafetensorsFile::Metadata &metadata = {});

/// Where the weights of the `aten` dialect text at `path` are.
inline std::filesystem::path weightsPathOf(std::filesystem::path path) {
  return path.replace_extension(".safetensors");
}

} // namespace atenc::runtime
