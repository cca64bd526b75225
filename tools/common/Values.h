#pragma once

#include "runtime/core/Safetensors.h"

/// Looking at the elements of tensors. Functions throw `Error`.
namespace atenc::tools {

/// Such as `f32[2, 3]  min 0  max 5  mean 2.5  [0, 1, 2, 3, 4, 5]`.
std::string summarize(const Tensor &tensor);

/// The largest absolute error between the tensors of the same name. Fails unless the names, types
/// and integers are equal, and floats are within `1e-4 + 1e-3 * |expected|`.
double compareOutputs(const runtime::NamedTensors &actual, const runtime::NamedTensors &expected);

} // namespace atenc::tools
