#include "dialects/aten/rules/Window.h"

using namespace mlir;

namespace atenc::aten {

Shape perDimension(const char *name, const Shape &values, int64_t count, int64_t least) {
  if (values.size() != 1 && std::ssize(values) != count)
    refuse("expects '", name, "' to have one value or one for each of ", count,
           " dimensions, but it is ", values);
  for (const SymInt &value : values)
    require(ge(value, least), "expects '", name, "' to be at least ", least, ", but it is ",
            values);
  return values.size() == 1 ? Shape(count, values.front()) : values;
}

Windows makeWindows(int64_t count, const Shape &taps, const Shape &stride, const Shape &padding,
                    const Shape &dilation) {
  Shape sizes = perDimension("kernel_size", taps, count, 1);
  Shape strides = perDimension("stride", stride, count, 1);
  Shape paddings = perDimension("padding", padding, count, 0);
  Shape dilations = perDimension("dilation", dilation, count, 1);
  Windows windows;
  for (int64_t dim : llvm::seq(count))
    windows.push_back({sizes[dim], strides[dim], paddings[dim], dilations[dim], 0});
  return windows;
}

Windows slideOver(const Shape &shape, Windows windows, bool overhang) {
  for (auto [window, size] : llvm::zip(llvm::reverse(windows), llvm::reverse(shape))) {
    SymInt padded = size + 2 * window.padding;
    SymInt room = padded - window.span() + (overhang ? window.stride - 1 : 0);
    require(ge(room, 0), "cannot fit a window of size ", window.span(), " in the padded size ",
            padded);
    window.places = floorDiv(room, window.stride) + 1;
    // No window starts in the padding at the end.
    if (overhang)
      window.places = min(window.places, ceilDiv(size + window.padding, window.stride));
  }
  return windows;
}

Shape tapsOf(const Windows &windows) {
  auto taps = llvm::map_range(windows, std::mem_fn(&Window::taps));
  return {taps.begin(), taps.end()};
}

Shape placesOf(const Windows &windows) {
  auto places = llvm::map_range(windows, std::mem_fn(&Window::places));
  return {places.begin(), places.end()};
}

Shape lastSizes(const Shape &shape, int64_t count) { return {shape.end() - count, shape.end()}; }

Shape withoutLast(const Shape &shape, int64_t count) {
  return {shape.begin(), shape.end() - count};
}

Shape joinShapes(std::initializer_list<Shape> shapes) {
  Shape joined;
  for (const Shape &shape : shapes)
    llvm::append_range(joined, shape);
  return joined;
}

void expectImage(const Expr &input, int64_t count) {
  expectRank(input, count + 1, count + 2);
  for (const SymInt &size : lastSizes(input.shape(), count + 1))
    require(gt(size, 0), "expects only the batch of ", input, " to be empty, but it has shape ",
            input.shape());
}

} // namespace atenc::aten
