#pragma once

#include "atenc/Tensor.h"
#include "runtime/base/Files.h"

namespace atenc::runtime {

/// The array that `numpy.save` wrote, with the strides of its memory order. It views the bytes,
/// unless they are big-endian, not aligned, or unsigned and wider than a byte. Throws `Error`.
Tensor parseNpy(const Blob &file);

} // namespace atenc::runtime
