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
  expectDType(self, DTypes::Inexact);
  if (dtype && promoteDTypes(self.dtype(), *dtype) != *dtype)
    refuse("expects a 'dtype' that holds all of ", self.dtype(), ", but has ", *dtype);
  if (double power = order.asDouble().value_or(0); power < 0 || std::isinf(power))
    expectElements(self, dims);
  return realDType(dtype.value_or(self.dtype()));
}

std::array<std::int64_t, 2> matrixNormDims(const Scalar &order, const Dims &dims) {
  bool sumsRows = std::isinf(order.asDouble().value_or(0));
  return {dims[sumsRows], dims[!sumsRows]};
}

DType matrixNormDType(const Expr &self, const Scalar &order, const Dims &dims,
                      std::optional<DType> dtype) {
  require(dims.size() == 2, "expects two dimensions for a norm of matrices, but has ", dims.size());
  double power = order.asDouble().value_or(0);
  require(std::abs(power) == 1 || std::abs(power) == 2 || std::isinf(power),
          "expects 'ord' to be 1, 2, inf or the negative of one, but it is ", power);
  if (power < 0 && power != -2)
    expectElements(self, {matrixNormDims(order, dims)[1]});
  return normDType(self, 1, dims, dtype);
}

} // namespace atenc::aten
