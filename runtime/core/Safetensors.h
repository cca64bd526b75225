#pragma once

#include "atenc/Tensor.h"
#include "support/Files.h"

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace atenc::runtime {

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

/// The file's tensors, ordered by name. They are aligned views of a copy-on-write mapping, which
/// they keep alive. Throws `Error`.
NamedTensors readSafetensors(const std::filesystem::path &path);
NamedTensors parseSafetensors(const Blob &file);

/// The row-major tensor that fills `data`: a view, or a copy if that would not be aligned. Throws
/// `Error`.
Tensor denseTensorIn(const Blob &data, DType dtype, std::vector<std::int64_t> shape);

/// Writes tensors of any strides, whole or not at all. Throws `Error`.
void writeSafetensors(const std::filesystem::path &path, const NamedTensors &tensors);

} // namespace atenc::runtime
