#pragma once

#include "runtime/devices/cpu/fourier/Lanes.h"

#include <numbers>

namespace atenc::runtime::cpu::fourier {

template <typename T>
struct Root {
  T re, im;

  /// e ** (-2 pi i * power / order)
  static Root of(std::int64_t power, std::int64_t order) {
    double angle = -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order);
    return {static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
  }
};

/// A larger prime factor makes Bluestein's method the quicker.
inline constexpr int maxRadix = 61;

/// The transform of a few points, in place. A `Radix` of 0 stands for any odd `radix`, whose roots
/// of unity are `stride` apart in `roots`.
template <int Radix, typename T>
ATENC_INLINE inline void butterfly(Point<T> *x, int radix, const Root<T> *roots,
                                   std::int64_t stride) {
  if constexpr (Radix == 2) {
    x[1] = std::exchange(x[0], x[0] + x[1]) - x[1];
  } else if constexpr (Radix == 4 || Radix == 8) {
    constexpr int half = Radix / 2;
    std::array<Point<T>, half> even, odd;
    ATENC_UNROLL
    for (int i = 0; i < half; ++i) {
      even[i] = x[2 * i];
      odd[i] = x[(2 * i) + 1];
    }
    butterfly<half>(even.data(), half, roots, stride);
    butterfly<half>(odd.data(), half, roots, stride);
    odd[half / 2] = odd[half / 2].overI();
    if constexpr (Radix == 8) {
      constexpr T diagonal = std::numbers::sqrt2_v<T> / 2;
      odd[1] = (odd[1].overI() + odd[1]) * diagonal;
      odd[3] = (odd[3].overI() - odd[3]) * diagonal;
    }
    ATENC_UNROLL
    for (int i = 0; i < half; ++i) {
      x[i] = even[i] + odd[i];
      x[i + half] = even[i] - odd[i];
    }
  } else {
    // Points j and radix - j meet conjugate roots, which halves the multiplications.
    std::array<Point<T>, ((Radix ? Radix : maxRadix) / 2) + 1> sums, differences;
    Point<T> first = x[0];
    for (int j = 1; 2 * j < radix; ++j) {
      sums[j] = x[j] + x[radix - j];
      differences[j] = (x[j] - x[radix - j]).overI();
      x[0] = x[0] + sums[j];
    }
    for (int k = 1; 2 * k < radix; ++k) {
      Point<T> cosines = first + (sums[1] * roots[k * stride].re),
               sines = differences[1] * roots[k * stride].im;
      for (int j = 2, power = k; 2 * j < radix; ++j) {
        power += power + k < radix ? k : k - radix;
        cosines = cosines + (sums[j] * roots[power * stride].re);
        sines = sines + (differences[j] * roots[power * stride].im);
      }
      x[k] = cosines - sines;
      x[radix - k] = cosines + sines;
    }
  }
}

/// One of Stockham's passes over signals of `length`, whose earlier radices multiply to `done`.
/// `roots` has every root of unity of that order.
template <int Radix, typename T>
void pass(const Point<T> *from, Point<T> *to, std::int64_t length, std::int64_t done, int anyRadix,
          const Root<T> *roots) {
  vectorized([=]() ATENC_INLINE_LAMBDA {
    const int radix = Radix ? Radix : anyRadix;
    const std::int64_t stride = length / radix, run = stride / done;
    for (std::int64_t group = 0; group < done; ++group)
      for (std::int64_t i = 0; i < run; ++i) {
        std::array<Point<T>, Radix ? Radix : maxRadix> x;
        const Point<T> *in = from + (group * run * radix) + i;
        Point<T> *out = to + (group * run) + i;
        for (int j = 0; j < radix; ++j)
          x[j] = in[j * run];
        butterfly<Radix>(x.data(), radix, roots, stride);
        out[0] = x[0];
        for (int j = 1; j < radix; ++j)
          out[j * stride] = i ? x[j].times(roots[j * done * i]) : x[j];
      }
  });
}

/// Turns the transform of `half` pairs of reals into twice the half spectrum of those reals, which
/// has one more point. The same steps turn a conjugate half spectrum into what a transform makes
/// the conjugate pairs of.
template <typename T>
void untangle(Point<T> *points, std::int64_t half, const Root<T> *roots) {
  vectorized([=]() ATENC_INLINE_LAMBDA {
    for (std::int64_t k = 0; 2 * k <= half; ++k) {
      Point<T> mirror = points[half - k].conjugate();
      Point<T> even = points[k] + mirror, odd = (points[k] - mirror).overI().times(roots[k]);
      points[half - k] = (even - odd).conjugate();
      points[k] = even + odd;
    }
  });
}

} // namespace atenc::runtime::cpu::fourier
