#pragma once

#include "runtime/devices/cpu/FloatVectors.h"

#include <array>

/// Winograd's F(4, 3) along one dimension: four results of three taps from six products. The
/// polynomials are evaluated at 0, ±near, ±far and infinity. These points halve the rounding error
/// of the usual ±1 and ±2.
namespace atenc::runtime::cpu::winograd {

inline constexpr float near = 0.625F, far = 1.5F;
inline constexpr float nearSquared = near * near, farSquared = far * far;

template <typename Vector>
ATENC_INLINE inline Vector plusScaled(const Vector &sum, float factor, const Vector &term) {
  return multiplyAdd(Vector::all(factor), term, sum);
}

/// Each result weighs the elements by the polynomial whose roots are the other points.
template <typename Vector>
ATENC_INLINE inline std::array<Vector, 6> transformElements(const std::array<Vector, 6> &d) {
  constexpr float product = nearSquared * farSquared, sum = nearSquared + farSquared;
  Vector nearEven = plusScaled(d[4], -farSquared, d[2]),
         nearOdd = plusScaled(d[3], -farSquared, d[1]);
  Vector farEven = plusScaled(d[4], -nearSquared, d[2]),
         farOdd = plusScaled(d[3], -nearSquared, d[1]);
  return {plusScaled(plusScaled(d[4], -sum, d[2]), product, d[0]),
          plusScaled(nearEven, near, nearOdd),
          plusScaled(nearEven, -near, nearOdd),
          plusScaled(farEven, far, farOdd),
          plusScaled(farEven, -far, farOdd),
          plusScaled(plusScaled(d[5], -sum, d[3]), product, d[1])};
}

/// The taps' polynomial at each point.
template <typename Vector>
ATENC_INLINE inline std::array<Vector, 6> transformTaps(const Vector &a, const Vector &b,
                                                        const Vector &c) {
  Vector nearEven = plusScaled(a, nearSquared, c), farEven = plusScaled(a, farSquared, c);
  return {a,
          plusScaled(nearEven, near, b),
          plusScaled(nearEven, -near, b),
          plusScaled(farEven, far, b),
          plusScaled(farEven, -far, b),
          c};
}

/// Interpolates. It also divides by the differences between the points, which is usually left to
/// the taps' transform, because here that happens once for all channels.
template <typename Vector>
ATENC_INLINE inline std::array<Vector, 4> transformSums(const std::array<Vector, 6> &m) {
  constexpr float ofZero = 1 / (nearSquared * farSquared);
  constexpr float ofNear = 1 / (2 * nearSquared * (nearSquared - farSquared));
  constexpr float ofFar = 1 / (2 * farSquared * (farSquared - nearSquared));
  Vector nearEven = (m[1] + m[2]) * Vector::all(ofNear),
         nearOdd = (m[1] - m[2]) * Vector::all(ofNear * near);
  Vector farEven = m[3] + m[4], farOdd = m[3] - m[4];
  return {plusScaled(plusScaled(nearEven, ofFar, farEven), ofZero, m[0]),
          plusScaled(nearOdd, ofFar * far, farOdd),
          plusScaled(nearEven * Vector::all(nearSquared), ofFar * farSquared, farEven),
          plusScaled(plusScaled(m[5], nearSquared, nearOdd), ofFar * far * farSquared, farOdd)};
}

} // namespace atenc::runtime::cpu::winograd
