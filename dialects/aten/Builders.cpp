#include "dialects/aten/Builders.h"

#include "dialects/aten/rules/Common.h"

namespace atenc::aten {

Expr castTo(const Expr &value, DType dtype) {
  if (value.isNumber())
    return toCopy(value, dtype, Scope::current().device());
  return value.dtype() == dtype ? value : toCopy(value, dtype);
}

Expr widen(const Expr &value) { return value ? castTo(value, opmathDType(value.dtype())) : value; }

Expr broadcastTo(const Expr &value, const Shape &shape) {
  return value.shape() == shape ? value : expand(castTo(value, value.dtype()), shape);
}

Expr reshapeTo(const Expr &value, const Shape &shape) {
  return value.shape() == shape ? value : view(castTo(value, value.dtype()), shape);
}

Expr conformTo(const Expr &value, const Meta &target) {
  if (target.device.empty())
    return value.isNumber() && value.dtype() == target.dtype ? value
                                                             : item(castTo(value, target.dtype));
  Expr converted = value.device() == target.device ? castTo(value, target.dtype)
                                                   : toCopy(value, target.dtype, target.device);
  return broadcastTo(converted, target.shape);
}

Expr iota(const SymInt &size, std::int64_t dim, std::int64_t rank) {
  return reshapeTo(primIota(size, Scope::current().device()), withSize(Shape(rank, 1), dim, size));
}

std::vector<Expr> indicesOf(const Shape &shape) {
  std::vector<Expr> indices;
  for (std::int64_t dim : allDims(std::ssize(shape)))
    indices.push_back(iota(shape[dim], dim, std::ssize(shape)));
  return indices;
}

} // namespace atenc::aten
