#include "dialects/aten/rules/Bags.h"

namespace atenc::aten {

void inferBags(Inference &result, const Expr &weight, const Expr &indices, const Expr &offsets,
               std::int64_t mode, const Expr &sampleWeights, bool includesLastOffset,
               bool skipsRows, bool isForwardOnly) {
  expectDType(weight, DTypes::Float);
  expectRank(weight, 2);
  for (const Expr &operand : {indices, offsets}) {
    expectDType(operand, DTypes::Index);
    expectRank(operand, 1);
  }
  require(mode >= SumOfBag && mode <= MaxOfBag, "has no mode ", mode);
  if (sampleWeights) {
    require(mode == SumOfBag, "expects ", sampleWeights, " only in the mode that sums");
    expectSameDType({weight, sampleWeights});
    require(sameShape(sampleWeights.shape(), indices.shape()), "expects ", sampleWeights,
            " to have shape ", indices.shape(), ", but it has ", sampleWeights.shape());
  }
  SymInt bags = offsets.size(0) - (includesLastOffset ? 1 : 0);
  result.shape = {bags, weight.size(1)};
  auto integers = [&](Shape shape) {
    return Meta{std::move(shape), promoteDTypes(indices.dtype(), offsets.dtype()), result.device};
  };
  // Eager's fast kernel for plain sums leaves `offset2bag` empty.
  bool omitsBags = mode == SumOfBag && !skipsRows && weight.dtype() != DType::F64;
  Shape sizes{mode == SumOfBag && isForwardOnly ? offsets.size(0) : bags};
  result.all = {result, integers({omitsBags ? 0 : indices.size(0)}), integers(sizes),
                integers(mode == MaxOfBag ? result.shape : sizes)};
}

} // namespace atenc::aten
