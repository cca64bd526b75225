#pragma once

#include "dialects/aten/rules/Window.h"

namespace atenc::aten {

/// The windows of `weight` over `input`.
Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const Shape &padding, const Shape &dilation);
/// The windows of `weight` over `input`, with the padding "valid" or "same".
Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const std::string &padding, const Shape &dilation);
/// The windows of `weight` over `input`, at as many positions as are given.
Windows placedWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const Shape &padding, const Shape &dilation, const Shape &places);
/// The windows of `weight` over the result, with one position for each element of `input`.
Windows transposedWindows(const Expr &input, const Expr &weight, const Shape &stride,
                          const Shape &padding, const Shape &dilation);

Shape convolutionShape(const Expr &input, const Expr &weight, const Expr &bias,
                       const Windows &windows, const SymInt &groups);
Shape transposedShape(const Expr &input, const Expr &weight, const Expr &bias,
                      const Windows &windows, const Shape &outputPadding, const SymInt &groups);

/// The result shapes of im2col and col2im, for windows whose `places` are not counted yet.
Shape columnsShape(const Expr &image, const Windows &windows);
Shape imageShape(const Expr &columns, const Shape &size, const Windows &windows);

} // namespace atenc::aten
