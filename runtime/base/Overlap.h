#pragma once

#include "runtime/base/Memory.h"

/// Both tests are conservative: false proves that there is no overlap, but true may be spurious.
namespace atenc::runtime {

/// Whether two indices may lead to one element.
bool mayOverlapItself(Sizes shape, Sizes strides);

/// Whether some byte may belong to an element of each tensor.
bool mayShareElements(const Tensor &lhs, const Tensor &rhs);

} // namespace atenc::runtime
