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

Shape segmentsShape(const Expr &data, const std::string &reduce, const Expr &lengths,
                    const Expr &offsets, std::int64_t axis) {
  require(llvm::is_contained({"sum", "mean", "prod", "max", "min"}, reduce),
          "expects 'reduce' to be sum, mean, prod, max or min, but it is '", reduce, "'");
  require(lengths || offsets, "expects 'lengths' or 'offsets', but has neither");
  const Expr &marks = offsets ? offsets : lengths;
  expectDType(marks, DTypes::Index);
  expectRank(data, 1, Range::infinity);
  expectRank(marks, wrapDim(axis, data.rank()) + 1);
  return withSize(data.shape(), axis, marks.size(-1) - (offsets ? 1 : 0));
}

} // namespace atenc::aten
