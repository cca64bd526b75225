#pragma once

#include "runtime/symbolic/SymInt.h"

#include <vector>

namespace atenc {

/// One symbolic integer for each dimension: sizes, strides or the index of an element.
using Shape = std::vector<SymInt>;

SymInt numel(const Shape &shape);

/// The strides of a dense tensor whose dimensions lie in memory in `order`, outermost first.
Shape denseStrides(const Shape &shape, const std::vector<std::int64_t> &order);
Shape rowMajorStrides(const Shape &shape);

/// The position of the element at `index`: the dot product of the two.
SymInt linearize(const Shape &index, const Shape &strides);

/// The index of the element at the row-major `position`, which must lie inside `shape`.
Shape delinearize(const SymInt &position, const Shape &shape);

/// The number of elements from a tensor's first to its last, gaps included; 0 if it is empty.
SymInt spanOf(const Shape &shape, const Shape &strides);

/// Prints such as `[2, s0, 32]`.
std::ostream &operator<<(std::ostream &stream, const Shape &shape);

} // namespace atenc
