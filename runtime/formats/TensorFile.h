#pragma once

#include "runtime/base/InputFile.h"
#include "runtime/formats/StoredTensor.h"

namespace atenc::runtime {

/// The tensors of a safetensors, `.npz`, `.npy` or `torch.save` file, whatever its extension. That
/// of a `.npy` has an empty name. Throws `Error`, which says what any other file is.
StoredTensors listTensorFile(const InputFile &file);

} // namespace atenc::runtime
