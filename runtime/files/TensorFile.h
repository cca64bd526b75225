#pragma once

#include "runtime/core/Safetensors.h"

namespace atenc::runtime {

/// The tensors of a safetensors, `.npz` or `.npy` file, whatever its extension. That of a `.npy`
/// has an empty name. Throws `Error`, which says what any other file is.
NamedTensors parseTensorFile(const Blob &file);
NamedTensors readTensorFile(const std::filesystem::path &path);

} // namespace atenc::runtime
