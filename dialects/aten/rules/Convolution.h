#pragma once

#include "dialects/aten/rules/Window.h"

namespace atenc::aten {

/// The windows of `weight` over `input`.
Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const Shape &padding, const Shape &dilation);
/// The same with the padding "valid" or "same".
Windows kernelWindows(const Expr &input, const Expr &weight, const Shape &stride,
                      const std::string &padding, const Shape &dilation);
/// The windows of `weight` over the result, which have a place for each element of `input`.
Windows transposedWindows(const Expr &input, const Expr &weight, const Shape &stride,
                          const Shape &padding, const Shape &dilation);

Shape convolutionShape(const Expr &input, const Expr &weight, const Expr &bias,
                       const Windows &windows, const SymInt &groups);
Shape transposedShape(const Expr &input, const Expr &weight, const Expr &bias,
                      const Windows &windows, const Shape &outputPadding, const SymInt &groups);

/// The results of im2col and col2im, for windows that have no places yet.
Shape columnsShape(const Expr &image, const Windows &windows);
Shape imageShape(const Expr &columns, const Shape &size, const Windows &windows);

} // namespace atenc::aten
