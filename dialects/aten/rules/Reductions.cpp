#include "dialects/aten/rules/Reductions.h"

#include <cmath>

namespace atenc::aten {

Dims reducedDims(const Expr &self, const std::optional<Dims> &dim) {
  return dim && !dim->empty() ? wrapDims(*dim, self.rank()) : allDims(self.rank());
}

Dims reducedDims(const Expr &self, std::optional<std::int64_t> dim) {
  return dim ? Dims{wrapDim(*dim, self.rank())} : allDims(self.rank());
}

Dims quantifiedDims(const Expr &self, const std::optional<Dims> &dim) {
  return dim ? wrapDims(*dim, self.rank()) : allDims(self.rank());
}

Dims quantifiedDims(const Expr &self, std::int64_t dim) { return {wrapDim(dim, self.rank())}; }

void expectElements(const Expr &self, const Dims &dims) {
  for (std::int64_t dim : dims)
    require(gt(self.size(dim), 0), "expects elements to reduce, but dimension ", dim, " of ", self,
            " is empty");
}

DType normDType(const Expr &self, const Scalar &order, const Dims &dims,
                std::optional<DType> dtype) {
  expectDType(self, DTypes::Float);
  if (dtype && promoteDTypes(self.dtype(), *dtype) != *dtype)
    refuse("expects a 'dtype' that holds all of ", self.dtype(), ", but has ", *dtype);
  if (double power = order.asDouble().value_or(0); power < 0 || std::isinf(power))
    expectElements(self, dims);
  return dtype.value_or(self.dtype());
}

} // namespace atenc::aten
