#include "dialects/aten/rules/Convolution.h"

#include "dialects/aten/Roles.h"

using namespace mlir;

namespace atenc::aten {

static Windows windowsOf(const Expr &input, const Expr &weight, const Shape &stride,
                         const Shape &padding, const Shape &dilation) {
  expectRank(weight, 3, 5);
  expectRank(input, weight.rank() - 1, weight.rank());
  int64_t count = weight.rank() - 2;
  return makeWindows(count, lastSizes(weight.shape(), count), stride, padding, dilation);
}

/// Gives `windows` one position for each element of `input`.
static Windows placedOnEach(const Expr &input, Windows windows) {
  for (auto [window, size] : llvm::zip(llvm::reverse(windows), llvm::reverse(input.shape())))
    window.places = size;
  return windows;
}

Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const Shape &padding, const Shape &dilation) {
  return slideOver(input.shape(), windowsOf(input, weight, stride, padding, dilation));
}

Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const std::string &padding, const Shape &dilation) {
  Windows windows = windowsOf(input, weight, stride, {0}, dilation);
  if (padding == "valid")
    return slideOver(input.shape(), windows);
  if (padding != "same")
    refuse("expects 'padding' to be 'valid' or 'same', but it is '", padding, "'");
  for (Window &window : windows) {
    require(eq(window.stride, 1), "expects a stride of 1 with 'same' padding, but has ", stride);
    window.padding = floorDiv(window.span() - 1, 2);
  }
  return placedOnEach(input, windows);
}

Windows placedWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const Shape &padding, const Shape &dilation, const Shape &places) {
  Windows windows = windowsOf(input, weight, stride, padding, dilation);
  require(places.size() == windows.size(), "expects ", windows.size(), " places, but has ", places);
  for (auto [window, count] : llvm::zip(windows, places))
    window.places = count;
  return windows;
}

Windows transposedWindows(const Expr &input, const Expr &weight, const Shape &stride,
                          const Shape &padding, const Shape &dilation) {
  return placedOnEach(input, windowsOf(input, weight, stride, padding, dilation));
}

/// Checks the operands, and gives the sizes of the result's batch, if any, and channels.
static Shape batchAndChannels(const Expr &input, const Expr &weight, const Expr &bias,
                              const SymInt &groups, const SymInt &consumed,
                              const SymInt &produced) {
  expectDType(input, DTypes::NotBool);
  expectSameDType({input, weight, bias});
  require(gt(groups, 0), "expects a positive number of groups, but has ", groups);
  require(both(gt(weight.size(0), 0), eq(mod(weight.size(0), groups), 0)), "cannot divide ", weight,
          " of shape ", weight.shape(), " into ", groups, " groups");
  Shape shape = withoutLast(input.shape(), weight.rank() - 2);
  require(eq(shape.back(), consumed), "expects ", input, " to have ", consumed,
          " channels, but it has shape ", input.shape());
  require(either(gt(input.numel(), 0), eq(numel(shape), 0)), "expects only the batch of ", input,
          " to be empty, but it has shape ", input.shape());
  if (consumed == 0)
    unsupported("a convolution of no channels");
  if (bias)
    require(sameShape(bias.shape(), {produced}), "expects ", bias, " to have shape ",
            Shape{produced}, ", but it has ", bias.shape());
  return withSize(shape, -1, produced);
}

/// Eager has dilated and transposed convolutions for no integers but i64.
static void expectFloatOrI64(const Expr &input) {
  if (input.dtype() != DType::I64)
    expectDType(input, DTypes::Inexact);
}

Shape convolutionShape(const Expr &input, const Expr &weight, const Expr &bias,
                       const Windows &windows, const SymInt &groups) {
  if (llvm::any_of(windows, [](const Window &window) { return window.dilation != 1; }))
    expectFloatOrI64(input);
  return joinShapes(
      {batchAndChannels(input, weight, bias, groups, weight.size(1) * groups, weight.size(0)),
       placesOf(windows)});
}

Shape transposedShape(const Expr &input, const Expr &weight, const Expr &bias,
                      const Windows &windows, const Shape &outputPadding, const SymInt &groups) {
  expectFloatOrI64(input);
  Shape shape =
      batchAndChannels(input, weight, bias, groups, weight.size(0), weight.size(1) * groups);
  Shape extras = perDimension("output_padding", outputPadding, std::ssize(windows), 0);
  for (auto [window, extra] : llvm::zip_equal(windows, extras)) {
    require(lt(extra, max(window.stride, window.dilation)),
            "expects 'output_padding' to be below the stride or the dilation, but it is ", extras);
    shape.push_back((window.places - 1) * window.stride + window.span() - 2 * window.padding +
                    extra);
    require(gt(shape.back(), 0), "pads away the whole result, leaving size ", shape.back());
  }
  return shape;
}

static void expectFloatOrBool(const Expr &operand) {
  if (operand.dtype() != DType::Bool)
    expectDType(operand, DTypes::Inexact);
}

Shape columnsShape(const Expr &image, const Windows &windows) {
  expectFloatOrBool(image);
  expectImage(image, 2);
  return joinShapes({withoutLast(image.shape(), 3),
                     {image.size(-3) * numel(tapsOf(windows)),
                      numel(placesOf(slideOver(image.shape(), windows)))}});
}

Shape imageShape(const Expr &columns, const Shape &size, const Windows &windows) {
  expectFloatOrBool(columns);
  expectImage(columns, 1);
  require(size.size() == 2, "expects 'output_size' to have 2 values, but it is ", size);
  SymInt taps = numel(tapsOf(windows));
  SymInt places = numel(placesOf(slideOver(size, windows)));
  require(both(eq(mod(columns.size(-2), taps), 0), eq(columns.size(-1), places)), "expects ",
          columns, " to have ", places, " columns of a multiple of ", taps,
          " elements, but it has shape ", columns.shape());
  return joinShapes({withoutLast(columns.shape(), 2), {floorDiv(columns.size(-2), taps)}, size});
}

Role roleOfConvolution(Operation *op) {
  // With fewer, transforming the images and the filters costs more than it saves.
  constexpr int64_t minChannels = 32, minPlaces = 6;
  Arguments arguments(op);
  Expr weight(op->getOperand(1)), result(op->getResult(0));
  auto hasChannels = [&](int64_t dim) { return weight.size(dim).constant() >= minChannels; };
  bool suits = weight.dtype() == DType::F32 && weight.rank() == 4 &&
               lastSizes(weight.shape(), 2) == Shape{3, 3} && hasChannels(0) && hasChannels(1) &&
               arguments.attribute<Shape>("stride") == Shape{1, 1} &&
               arguments.attribute<Shape>("dilation") == Shape{1, 1} &&
               arguments.attribute<SymInt>("groups") == 1 &&
               !lt(min(result.size(2), result.size(3)), minPlaces).isTrue();
  return suits ? Role::Host : Role::Composite;
}

} // namespace atenc::aten
