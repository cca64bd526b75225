#pragma once

#include "atenc/Tensor.h"

#include <string>

namespace atenc::tools {

/// Such as `f32[2, 3]  min 0  max 5  mean 2.5  [0, 1, 2, 3, 4, 5]`. Throws `Error`.
std::string summarize(const Tensor &tensor);

} // namespace atenc::tools
