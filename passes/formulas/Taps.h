#pragma once

#include "dialects/aten/Builders.h"
#include "dialects/aten/rules/Window.h"

/// Reading sliding windows. With n spatial dimensions, what they see has n dimensions for the taps
/// and then n for the places, so that neighbouring results read neighbouring elements.
namespace atenc::aten {

/// Indexes the last dimensions of `source` by `positions`, which broadcast, and keeps the others.
/// The result is `fill` where a position is out of range or `onlyIf` is false.
Expr gatherLast(const Expr &source, const std::vector<Expr> &positions, const Expr &fill = {},
                const Expr &onlyIf = {});

/// For each dimension, the element that each tap is on at each place.
std::vector<Expr> tapPositions(const Windows &windows);

} // namespace atenc::aten
