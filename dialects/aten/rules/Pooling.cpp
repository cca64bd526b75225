#include "dialects/aten/rules/Pooling.h"

#include "dialects/aten/rules/Indexing.h"

using namespace mlir;

namespace atenc::aten {

Windows poolingWindows(const Expr &self, int64_t count, const Shape &kernelSize,
                       const Shape &stride, const Shape &padding, const Shape &dilation,
                       bool ceilMode) {
  expectImage(self, count);
  Windows windows =
      makeWindows(count, kernelSize, stride.empty() ? kernelSize : stride, padding, dilation);
  for (const Window &window : windows)
    require(le(2 * window.padding, window.taps),
            "expects 'padding' to be at most half of 'kernel_size', but they are ", padding,
            " and ", kernelSize);
  return slideOver(self.shape(), windows, /*overhang=*/ceilMode);
}

Shape pooledShape(const Expr &self, const Windows &windows) {
  return joinShapes({withoutLast(self.shape(), std::ssize(windows)), placesOf(windows)});
}

Shape adaptedShape(const Expr &self, int64_t count, const Shape &outputSize) {
  expectDType(self, DTypes::Float);
  expectRank(self, count + 1, count + 2);
  require(std::ssize(outputSize) == count, "expects 'output_size' to have ", count,
          " values, but it is ", outputSize);
  // Pooling to one element is a mean, which allows an empty input.
  if (outputSize != Shape(count, 1))
    require(gt(numel(lastSizes(self.shape(), count)), 0), "expects elements to pool, but ", self,
            " has shape ", self.shape());
  return joinShapes({withoutLast(self.shape(), count), outputSize});
}

Shape unpooledShape(const Expr &self, const Expr &indices, int64_t count, const Shape &outputSize) {
  expectImage(self, count);
  expectI64(indices);
  expectShape(indices, self.shape());
  return adaptedShape(self, count, outputSize);
}

void expectAverageable(const Expr &self, std::optional<int64_t> divisor) {
  if (self.dtype() != DType::I64)
    expectDType(self, DTypes::Float);
  require(divisor != 0, "expects 'divisor_override' not to be 0");
}

void expectFractions(const Expr &self, const Shape &kernelSize, const Shape &outputSize,
                     const Expr &samples) {
  std::int64_t count = std::ssize(outputSize);
  require(std::ssize(kernelSize) == count, "expects ", count, " sizes in 'kernel_size'");
  for (std::int64_t axis : llvm::seq(count))
    require(both(gt(kernelSize[axis], 0),
                 le(outputSize[axis] + kernelSize[axis] - 1, self.size(axis - count))),
            "cannot fit ", outputSize, " windows of ", kernelSize, " in shape ", self.shape());
  expectRank(samples, 3);
  require(both(ge(samples.size(0), self.rank() > count + 1 ? self.size(0) : 1),
               sameShape({samples.size(1), samples.size(2)}, {self.size(-count - 1), count})),
          "expects ", count, " of ", samples, " for each channel, but it has shape ",
          samples.shape());
}

} // namespace atenc::aten
