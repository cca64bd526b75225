#pragma once

#include "dialects/aten/rules/Convolution.h"

namespace atenc::aten {

/// A matrix of floats with `columns`.
void expectBoxes(const Expr &boxes, std::int64_t columns);

/// The shape of `deform_conv2d`. `mask` is null if it is not used.
Shape deformedShape(const Expr &input, const Expr &weight, const Expr &offset, const Expr &mask,
                    const Expr &bias, const Shape &stride, const Shape &padding,
                    const Shape &dilation, const SymInt &groups, const SymInt &offsetGroups);

} // namespace atenc::aten
