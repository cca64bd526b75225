#include "passes/formulas/Reduce.h"

#include "dialects/aten/rules/Common.h"
#include "passes/formulas/NumericLimits.h"

namespace atenc::aten {

Dims dimsBetween(std::int64_t first, std::int64_t last) {
  auto dims = llvm::seq(first, last);
  return {dims.begin(), dims.end()};
}

SymInt countOver(const Expr &value, const Dims &dims) {
  SymInt count = 1;
  for (std::int64_t dim : dims)
    count *= value.size(dim);
  return count;
}

Expr reduceOver(const Expr &value, const Dims &dims, const std::string &combiner) {
  if (countOver(value, dims) == 1)
    return value;
  // Sorted, so that reductions over the same dimensions look identical to fusion.
  Dims sorted = dims;
  llvm::sort(sorted);
  return primReduce(value, sorted, combiner);
}

Expr squaredMagnitude(const Expr &value) {
  if (isComplex(value.dtype()))
    return squaredMagnitude(realPart(value)) + squaredMagnitude(imagPart(value));
  return value * value;
}

Expr meanOver(const Expr &value, const Dims &dims) {
  return sumOver(value, dims) / countOver(value, dims);
}

Exponentials exponentialsOver(const Expr &value, const Dims &dims) {
  Expr peak = maxOver(value, dims);
  peak = where(eq(peak, -infinity), 0, peak);
  Expr terms = exp(value - peak);
  return {peak, terms, sumOver(terms, dims)};
}

} // namespace atenc::aten
