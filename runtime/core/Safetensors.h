#pragma once

#include "atenc/Tensor.h"

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace atenc::runtime {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// The file's tensors, ordered by name. They are aligned views of a copy-on-write mapping, which
/// they keep alive. Throws `Error`.
NamedTensors readSafetensors(const std::filesystem::path &path);

/// Writes tensors of any strides, whole or not at all. Throws `Error`.
void writeSafetensors(const std::filesystem::path &path, const NamedTensors &tensors);

} // namespace atenc::runtime
