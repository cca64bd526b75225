#pragma once

#include "runtime/base/Memory.h"

/// Both tests are conservative: false is a proof, and true may only mean that none was found.
namespace atenc::runtime {

/// Whether two indices may lead to one element.
bool mayOverlapItself(Sizes shape, Sizes strides);

/// Whether some byte may belong to an element of each tensor.
bool mayShareElements(const Tensor &lhs, const Tensor &rhs);

} // namespace atenc::runtime
