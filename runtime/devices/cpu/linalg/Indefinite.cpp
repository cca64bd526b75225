// Bunch and Kaufman's factorisation, in the form that LAPACK's `sytrf` and `hetrf` leave the lower
// triangle. A negative pivot marks both rows of a block of 2 by 2. Eigen has no such routine.

#include "runtime/devices/cpu/linalg/Batch.h"
#include "runtime/devices/cpu/linalg/Linalg.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace atenc::runtime::cpu {
namespace linalg {
namespace {

/// The lower triangle of a symmetric or Hermitian matrix, or of its factors.
template <typename T>
struct Symmetric {
  T *data;
  Index size;
  bool isHermitian;

  T &operator()(Index row, Index column) const { return data[(row * size) + column]; }
  /// The element opposite `value`.
  T mirror(T value) const { return isHermitian ? conjugate(value) : value; }
  void keepDiagonalReal(Index k) const {
    (*this)(k, k) = isHermitian ? T(std::real((*this)(k, k))) : (*this)(k, k);
  }

  /// Solves with the block of 2 by 2 at `k`. Dividing by its off-diagonal first avoids overflow.
  std::array<T, 2> solveBlock(Index k, T first, T second) const {
    T below = (*this)(k + 1, k), above = mirror(below);
    T upper = (*this)(k, k) / above, lower = (*this)(k + 1, k + 1) / below,
      determinant = (upper * lower) - T(1);
    first /= above;
    second /= below;
    return {((lower * first) - second) / determinant, ((upper * second) - first) / determinant};
  }
};

template <typename T>
struct FactorLdl {
  void operator()(const Task &task) const {
    Index size = task.rows;
    Symmetric<T> a{task.part<T>(1, size * size), size, task.option != 0};
    const T *given = task.part<T>(0, size * size);
    for (Index row = 0; row < size; ++row) {
      std::fill(std::copy_n(given + (row * size), row + 1, &a(row, 0)), &a(row, 0) + size, T());
      a.keepDiagonalReal(row);
    }
    auto *pivots = task.part<std::int32_t>(2, size);
    task.info(3) = 0;
    for (Index k = 0, width = 1; k < size; k += width) {
      Index pivot = choosePivot(a, k, width);
      std::fill_n(pivots + k, width, width == 1 ? pivot + 1 : -pivot - 1);
      swapTrailing(a, k, k + width - 1, pivot);
      if (width == 2 || pivotSize(a(k, k)) > 0)
        eliminate(a, k, width);
      else if (task.info(3) == 0)
        task.info(3) = static_cast<std::int32_t>(k + 1);
    }
  }

  static Index choosePivot(const Symmetric<T> &a, Index k, Index &width) {
    // It gives blocks of both sizes the same bound on the growth of elements.
    const auto alpha = static_cast<Real<T>>((1 + std::sqrt(17.0)) / 8);
    Real<T> own = pivotSize(a(k, k)), inColumn = 0, inRow = 0;
    Index largest = k;
    for (Index row = k + 1; row < a.size; ++row)
      if (pivotSize(a(row, k)) > inColumn)
        inColumn = pivotSize(a(largest = row, k));
    width = 1;
    if (!(own < alpha * inColumn))
      return k;
    for (Index i = k; i < a.size; ++i)
      if (i != largest)
        inRow = std::max(inRow, pivotSize(a(std::max(i, largest), std::min(i, largest))));
    if (own >= alpha * inColumn * (inColumn / inRow))
      return k;
    width = pivotSize(a(largest, largest)) >= alpha * inRow ? 1 : 2;
    return largest;
  }

  /// Swaps rows and columns `low` and `high` of the matrix that starts at `k`.
  static void swapTrailing(const Symmetric<T> &a, Index k, Index low, Index high) {
    if (low == high)
      return;
    for (Index column = k; column < low; ++column)
      std::swap(a(low, column), a(high, column));
    for (Index i = low + 1; i < high; ++i)
      a(i, low) = a.mirror(std::exchange(a(high, i), a.mirror(a(i, low))));
    for (Index row = high + 1; row < a.size; ++row)
      std::swap(a(row, low), a(row, high));
    a(high, low) = a.mirror(a(high, low));
    std::swap(a(low, low), a(high, high));
  }

  static void eliminate(const Symmetric<T> &a, Index k, Index width) {
    for (Index j = k + width; j < a.size; ++j) {
      std::array<T, 2> weights = width == 1
                                     ? std::array<T, 2>{a.mirror(a(j, k)) / a(k, k)}
                                     : a.solveBlock(k, a.mirror(a(j, k)), a.mirror(a(j, k + 1)));
      for (Index part = 0; part < width; ++part) {
        for (Index row = j; row < a.size; ++row)
          a(row, j) -= a(row, k + part) * weights[part];
        a(j, k + part) = a.mirror(weights[part]);
      }
      a.keepDiagonalReal(j);
    }
  }
};

template <typename T>
struct SolveLdl {
  void operator()(const Task &task) const {
    Index size = task.rows, count = task.sides;
    Symmetric<T> a{task.part<T>(0, size * size), size, task.option != 0};
    const auto *pivots = task.part<std::int32_t>(1, size);
    T *solutions = task.part<T>(3, size * count);
    std::copy_n(task.part<T>(2, size * count), size * count, solutions);
    for (Index side = 0; side < count; ++side) {
      auto x = [&](Index row) -> T & { return solutions[(row * count) + side]; };
      auto swapWithPivot = [&](Index row) {
        std::swap(x(row), x(std::clamp<Index>(std::abs(Index{pivots[row]}) - 1, 0, size - 1)));
      };
      for (Index k = 0, width = 1; k < size; k += width) {
        width = pivots[k] < 0 && k + 1 < size ? 2 : 1;
        swapWithPivot(k + width - 1);
        for (Index column = k; column < k + width; ++column)
          for (Index row = k + width; row < size; ++row)
            x(row) -= a(row, column) * x(column);
        if (width == 1)
          x(k) /= a(k, k);
        else
          std::tie(x(k), x(k + 1)) = std::tuple_cat(a.solveBlock(k, x(k), x(k + 1)));
      }
      for (Index last = size - 1, width = 1; last >= 0; last -= width) {
        width = pivots[last] < 0 && last > 0 ? 2 : 1;
        for (Index column = last; column > last - width; --column)
          for (Index row = last + 1; row < size; ++row)
            x(column) -= a.mirror(a(row, column)) * x(row);
        swapWithPivot(last);
      }
    }
  }
};

} // namespace
} // namespace linalg

KernelFunction findIndefiniteRoutine(std::string_view entry) {
  using namespace linalg;
  return formOf<FactorLdl>(entry, "ldl", formOf<SolveLdl>(entry, "ldl_solve"));
}

} // namespace atenc::runtime::cpu
