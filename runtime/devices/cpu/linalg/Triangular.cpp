// These are written out, since Eigen's own do not give LAPACK's pivots and `info`, which eager
// returns. Each halves its problem until that is small, so most work is in Eigen's matrix product.

#include "runtime/base/MatrixOptions.h"
#include "runtime/devices/cpu/linalg/Linalg.h"
#include "runtime/devices/cpu/linalg/Matrix.h"

namespace atenc::runtime::cpu {
namespace linalg {
namespace {

/// Up to this size, plain loops are quicker than setting up a product.
constexpr Index smallSize = 24;

template <typename T>
View<T> blockOf(const View<T> &matrix, Index row, Index column, Index rows, Index columns) {
  return {const_cast<T *>(matrix.data()) + (row * matrix.outerStride()) + column, rows, columns,
          Eigen::OuterStride<>(matrix.outerStride())};
}

template <typename T>
[[gnu::noinline]] void subtractProduct(View<T> result, const View<T> &lhs, const View<T> &rhs) {
  result.noalias() -= lhs * rhs;
}

template <typename T>
void subtractMultiple(T *__restrict to, const T *__restrict from, T factor, Index count) {
  for (Index i = 0; i < count; ++i)
    to[i] -= factor * from[i];
}

/// Replaces `sides` with the solutions.
template <typename T>
void solveTriangle(const View<T> &triangle, View<T> sides, bool isUpper, bool isUnit) {
  Index size = triangle.rows(), count = sides.cols();
  if (count == 0)
    return;
  if (size > smallSize) {
    // The rows to solve first, and the rest.
    Index known = size / 2, rest = size - known, first = isUpper ? rest : 0,
          second = isUpper ? 0 : known;
    solveTriangle(blockOf(triangle, first, first, known, known),
                  blockOf(sides, first, 0, known, count), isUpper, isUnit);
    subtractProduct(blockOf(sides, second, 0, rest, count),
                    blockOf(triangle, second, first, rest, known),
                    blockOf(sides, first, 0, known, count));
    return solveTriangle(blockOf(triangle, second, second, rest, rest),
                         blockOf(sides, second, 0, rest, count), isUpper, isUnit);
  }
  for (Index step = 0; step < size; ++step) {
    Index row = isUpper ? size - 1 - step : step, begin = isUpper ? row + 1 : 0;
    T *solution = &sides(row, 0);
    for (Index known = begin; known < begin + step; ++known)
      subtractMultiple(solution, &sides(known, 0), triangle(row, known), count);
    for (Index i = 0; i < count && !isUnit; ++i)
      solution[i] /= triangle(row, row);
  }
}

template <typename T>
struct SolveTriangle {
  void operator()(const Task &task) const {
    View<T> solutions = viewOf<T>(task, 2, task.rows, task.sides);
    std::copy_n(task.part<T>(1, solutions.size()), solutions.size(), solutions.data());
    solveTriangle(viewOf<T>(task, 0, task.rows, task.rows), solutions,
                  task.option & library::UpperTriangle, task.option & library::UnitDiagonal);
  }
};

template <typename T>
class FactorLu {
public:
  void operator()(const Task &task) {
    View<T> matrix = viewOf<T>(task, 1, task.rows, task.columns);
    std::copy_n(task.part<T>(0, matrix.size()), matrix.size(), matrix.data());
    pivots_ = task.part<std::int32_t>(2, task.diagonal());
    info_ = 0;
    eliminate(matrix, 0, task.columns);
    task.info(3) = info_;
  }

private:
  /// Factors the columns from `first` up to `last`, and swaps whole rows.
  void eliminate(View<T> &a, Index first, Index last) {
    Index steps = std::min(last, a.rows()) - first;
    if (steps > smallSize / 2) {
      Index half = steps / 2, middle = first + half, below = a.rows() - middle;
      eliminate(a, first, middle);
      solveTriangle(blockOf(a, first, first, half, half),
                    blockOf(a, first, middle, half, last - middle), /*isUpper=*/false,
                    /*isUnit=*/true);
      subtractProduct(blockOf(a, middle, middle, below, last - middle),
                      blockOf(a, middle, first, below, half),
                      blockOf(a, first, middle, half, last - middle));
      return eliminate(a, middle, last);
    }
    for (Index k = first; k < first + steps; ++k) {
      Index pivot = k;
      for (Index row = k + 1; row < a.rows(); ++row)
        pivot = pivotSize(a(row, k)) > pivotSize(a(pivot, k)) ? row : pivot;
      pivots_[k] = static_cast<std::int32_t>(pivot + 1);
      if (pivot != k)
        std::swap_ranges(&a(k, 0), &a(k, 0) + a.cols(), &a(pivot, 0));
      if (a(k, k) == T()) {
        info_ = info_ ? info_ : static_cast<std::int32_t>(k + 1);
        continue;
      }
      for (Index row = k + 1; row < a.rows(); ++row) {
        T factor = a(row, k) /= a(k, k);
        subtractMultiple(&a(row, k) + 1, &a(k, k) + 1, factor, last - k - 1);
      }
    }
  }

  std::int32_t *pivots_ = nullptr;
  std::int32_t info_ = 0;
};

struct Permute {
  void operator()(const Task &task) const {
    const auto *pivots = task.part<std::int32_t>(0, task.columns);
    auto *order = task.part<std::int32_t>(2, task.sides);
    std::copy_n(task.part<std::int32_t>(1, task.sides), task.sides, order);
    for (Index step = 0; step < task.columns; ++step) {
      Index k = task.option ? task.columns - 1 - step : step;
      std::swap(order[k], order[std::clamp<Index>(pivots[k] - Index{1}, 0, task.sides - 1)]);
    }
  }
};

/// Reads the upper triangle, leaves L in the lower and its adjoint in the upper, and gives `info`.
template <typename T>
Index factorHermitian(View<T> a) {
  Index size = a.rows();
  if (size > smallSize) {
    Index half = size / 2, rest = size - half;
    if (Index info = factorHermitian(blockOf(a, 0, 0, half, half)))
      return info;
    solveTriangle(blockOf(a, 0, 0, half, half), blockOf(a, 0, half, half, rest), /*isUpper=*/false,
                  /*isUnit=*/false);
    for (Index row = half; row < size; ++row)
      for (Index column = 0; column < half; ++column)
        a(row, column) = conjugate(a(column, row));
    subtractProduct(blockOf(a, half, half, rest, rest), blockOf(a, half, 0, rest, half),
                    blockOf(a, 0, half, half, rest));
    Index info = factorHermitian(blockOf(a, half, half, rest, rest));
    return info ? half + info : 0;
  }
  for (Index k = 0; k < size; ++k) {
    Real<T> square = std::real(a(k, k));
    if (!(square > 0))
      return k + 1;
    Real<T> root = std::sqrt(square);
    a(k, k) = root;
    for (Index i = k + 1; i < size; ++i)
      a(i, k) = conjugate(a(k, i) /= root);
    for (Index row = k + 1; row < size; ++row)
      subtractMultiple(&a(row, row), &a(k, row), a(row, k), size - row);
  }
  return 0;
}

template <typename T>
struct FactorCholesky {
  void operator()(const Task &task) const {
    View<T> given = viewOf<T>(task, 0, task.rows, task.rows),
            factor = viewOf<T>(task, 1, task.rows, task.rows);
    for (Index row = 0; row < task.rows; ++row)
      for (Index column = 0; column <= row; ++column)
        factor(column, row) = conjugate(factor(row, column) = given(row, column));
    task.info(2) = static_cast<std::int32_t>(factorHermitian(factor));
    for (Index row = 0; row < task.rows; ++row)
      std::fill_n(&factor(row, row) + 1, task.rows - row - 1, T());
  }
};

} // namespace
} // namespace linalg

KernelFunction findTriangularRoutine(std::string_view entry) {
  using namespace linalg;
  if (entry == library::entryOf("permutation", DType::I32))
    return runBatch<Permute>;
  return formOf<FactorLu>(
      entry, "lu",
      formOf<SolveTriangle>(entry, "triangular", formOf<FactorCholesky>(entry, "cholesky")));
}

} // namespace atenc::runtime::cpu
