#pragma once

#include "dialects/aten/rules/Window.h"

namespace atenc::aten {

/// An empty `stride` is the size of the kernel.
Windows poolingWindows(const Expr &self, std::int64_t count, const Shape &kernelSize,
                       const Shape &stride, const Shape &padding, const Shape &dilation,
                       bool ceilMode);
Shape pooledShape(const Expr &self, const Windows &windows);
Shape adaptedShape(const Expr &self, std::int64_t count, const Shape &outputSize);
Shape unpooledShape(const Expr &self, const Expr &indices, std::int64_t count,
                    const Shape &outputSize);
void expectAverageable(const Expr &self, std::optional<std::int64_t> divisor);

void expectFractions(const Expr &self, const Shape &kernelSize, const Shape &outputSize,
                     const Expr &samples);

} // namespace atenc::aten
