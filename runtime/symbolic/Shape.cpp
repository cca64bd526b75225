#include "runtime/symbolic/Shape.h"

#include <numeric>
#include <ostream>

namespace atenc {

SymInt numel(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), SymInt(1), std::multiplies<>());
}

Shape denseStrides(const Shape &shape, const std::vector<std::int64_t> &order) {
  Shape strides(shape.size());
  SymInt stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    strides[*dim] = stride;
    stride *= shape[*dim];
  }
  return strides;
}

Shape rowMajorStrides(const Shape &shape) {
  std::vector<std::int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return denseStrides(shape, order);
}

SymInt linearize(const Shape &index, const Shape &strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), SymInt(0));
}

Shape delinearize(const SymInt &position, const Shape &shape) {
  Shape index(shape.size());
  if (numel(shape) == 0)
    return index;
  Shape strides = rowMajorStrides(shape);
  bool outermost = true;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] == 1)
      continue;
    SymInt quotient = floorDiv(position, strides[dim]);
    index[dim] = outermost ? quotient : mod(quotient, shape[dim]);
    outermost = false;
  }
  return index;
}

SymInt spanOf(const Shape &shape, const Shape &strides) {
  SymInt last = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    last += (shape[dim] - 1) * strides[dim];
  SymInt count = numel(shape);
  return last + 1 == count ? count : gt(count, 0) * (last + 1);
}

std::ostream &operator<<(std::ostream &stream, const Shape &shape) {
  stream << '[';
  for (std::size_t dim = 0; dim < shape.size(); ++dim)
    stream << (dim ? ", " : "") << shape[dim];
  return stream << ']';
}

} // namespace atenc
