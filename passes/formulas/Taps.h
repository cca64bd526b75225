#pragma once

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Window.h"

/// Reads of sliding windows. With n spatial dimensions, the gathered tensor has n dimensions for
/// the kernel taps and then n for the output positions, so that neighbouring outputs read
/// neighbouring inputs.
namespace atenc::aten {

/// Indexes the last dimensions of `source` by `positions`, which broadcast, and keeps the others.
/// The result is `fill` where a position is out of range or `onlyIf` is false.
Expr gatherLast(const Expr &source, const std::vector<Expr> &positions, const Expr &fill = {},
                const Expr &onlyIf = {});

/// For each spatial dimension, the input index that each tap reads at each output position.
std::vector<Expr> tapPositions(const Windows &windows);

} // namespace atenc::aten
