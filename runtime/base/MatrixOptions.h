#pragma once

#include <cstdint>

// The values of `option` in an `aten.prim_linalg`, which formulas set and the matrix routines read.
namespace atenc::runtime::library {

/// The bits for the routine `triangular`.
enum TriangleOption : std::uint8_t { UpperTriangle = 1, UnitDiagonal = 2 };
/// For the routine `svd`.
enum SingularVectors : std::uint8_t { NoVectors, ThinVectors, FullVectors };

} // namespace atenc::runtime::library
