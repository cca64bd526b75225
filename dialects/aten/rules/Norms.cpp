#include "dialects/aten/rules/Norms.h"

using namespace mlir;

namespace atenc::aten {

/// The statistics have the dtype of the parameters: that of `input`, or f32 beside f16 and bf16.
static Meta statisticsOf(const Expr &input, ArrayRef<Expr> parameters, Shape shape) {
  expectDType(input, DTypes::Float);
  SmallVector<Expr> alike = llvm::filter_to_vector(parameters, [](Expr p) { return bool(p); });
  if (alike.empty() || alike.front().dtype() != opmathDType(input.dtype()))
    alike.insert(alike.begin(), input);
  return {std::move(shape), expectSameDType(alike), input.device().str()};
}

static void expectOnePerChannel(const Expr &input, ArrayRef<Expr> parameters) {
  expectRank(input, 2, Range::infinity);
  for (const Expr &parameter : parameters)
    if (parameter)
      require(eq(parameter.numel(), input.size(1)), "expects ", parameter, " to have ",
              input.size(1), " elements, one for each channel, but it has ", parameter.numel());
}

Dims normalizedDims(const Expr &input, const Shape &normalizedShape, ArrayRef<Expr> parameters) {
  int64_t count = std::ssize(normalizedShape);
  require(count > 0, "expects 'normalized_shape' to have a dimension");
  expectRank(input, count, Range::infinity);
  require(sameShape({input.shape().end() - count, input.shape().end()}, normalizedShape),
          "expects the shape of ", input, " to end in ", normalizedShape, ", but it is ",
          input.shape());
  for (const Expr &parameter : parameters)
    if (parameter)
      require(sameShape(parameter.shape(), normalizedShape), "expects ", parameter,
              " to have shape ", normalizedShape, ", but it has ", parameter.shape());
  Dims dims = allDims(input.rank());
  return {dims.end() - count, dims.end()};
}

Dims weightNormDims(const Expr &v, int64_t dim) {
  Dims dims = allDims(v.rank());
  if (dim != -1)
    std::erase(dims, wrapDim(dim, v.rank()));
  return dims;
}

Meta layerStatistics(const Expr &input, const Shape &normalizedShape, ArrayRef<Expr> parameters) {
  Dims dims = normalizedDims(input, normalizedShape, parameters);
  return statisticsOf(input, parameters, reducedShape(input.shape(), dims, /*keepdim=*/true));
}

Meta groupStatistics(const Expr &input, const SymInt &groups, ArrayRef<Expr> parameters) {
  expectOnePerChannel(input, parameters);
  Shape sample(input.shape().begin() + 1, input.shape().end());
  require(gt(numel(sample), 0), "expects only the batch of ", input,
          " to be empty, but it has shape ", input.shape());
  require(gt(groups, 0), "expects a positive number of groups, but has ", groups);
  require(eq(mod(input.size(1), groups), 0), "cannot divide ", input.size(1), " channels into ",
          groups, " groups");
  return statisticsOf(input, parameters, {input.size(0), groups});
}

Meta channelStatistics(const Expr &input, const Expr &weight, const Expr &bias,
                       const Expr &runningMean, const Expr &runningVar, bool usesInput) {
  std::array parameters{weight, bias, runningMean, runningVar};
  expectOnePerChannel(input, parameters);
  require(usesInput || (runningMean && runningVar),
          "expects 'running_mean' and 'running_var' outside training");
  return statisticsOf(input, parameters, {usesInput ? input.size(1) : 0});
}

void addStatistics(Inference &result, const Meta &statistics) {
  result.all = {result, statistics, statistics};
}

} // namespace atenc::aten
