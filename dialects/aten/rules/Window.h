#pragma once

#include "dialects/aten/rules/Common.h"

/// The geometry that convolution and pooling share.
namespace atenc::aten {

/// A window that slides along one dimension. At output position `p`, kernel tap `t` reads input
/// element `p * stride + t * dilation - padding`.
struct Window {
  SymInt taps, stride, padding, dilation;
  /// The number of output positions.
  SymInt places;

  /// The number of elements from the first tap to the last.
  SymInt span() const { return dilation * (taps - 1) + 1; }
};
/// One for each of the last dimensions of a tensor.
using Windows = std::vector<Window>;

/// A parameter that is given once for all `count` dimensions or once for each, none below `least`.
Shape perDimension(const char *name, const Shape &values, std::int64_t count, std::int64_t least);

/// Windows whose `places` are still 0; `slideOver` counts them.
Windows makeWindows(std::int64_t count, const Shape &taps, const Shape &stride,
                    const Shape &padding, const Shape &dilation);

/// Counts the output positions along the last dimensions of `shape`. With `overhang` (ceil mode),
/// the last window may extend past the padding.
Windows slideOver(const Shape &shape, Windows windows, bool overhang = false);

Shape tapsOf(const Windows &windows);
Shape placesOf(const Windows &windows);

/// The last `count` sizes, and all but those.
Shape lastSizes(const Shape &shape, std::int64_t count);
Shape withoutLast(const Shape &shape, std::int64_t count);
Shape joinShapes(std::initializer_list<Shape> shapes);

/// `input` must be channels and `count` spatial dimensions, none empty, after an optional batch.
void expectImage(const Expr &input, std::int64_t count);

} // namespace atenc::aten
