#pragma once

#include "atenc/Tensor.h"

namespace atenc::runtime {

/// Copies every element. The tensors have one shape and dtype, any strides and any alignment, and
/// share no memory.
void copyStrided(const Tensor &from, const Tensor &to);

} // namespace atenc::runtime
