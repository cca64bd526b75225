#pragma once

#include "runtime/devices/cpu/linalg/Batch.h"

#include <Eigen/Core>

namespace atenc::runtime::cpu::linalg {

/// A buffer's matrix, or a block of one.
template <typename T>
using View = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>, 0,
                        Eigen::OuterStride<>>;

template <typename T>
View<T> viewOf(const Task &task, int buffer, Index rows, Index columns) {
  return {task.part<T>(buffer, rows * columns), rows, columns, Eigen::OuterStride<>(columns)};
}

/// Eigen's solvers run in double precision only, which halves their share of the runtime's size.
template <typename T>
using Wide = std::conditional_t<isComplex<T>, std::complex<double>, double>;
template <typename T>
using WideMatrix = Eigen::Matrix<Wide<T>, Eigen::Dynamic, Eigen::Dynamic>;

template <typename T>
void load(WideMatrix<T> &matrix, const Task &task, int buffer, Index rows, Index columns) {
  matrix.resize(rows, columns);
  const T *from = task.part<T>(buffer, rows * columns);
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column)
      matrix(row, column) = *from++;
}

template <typename T, typename Matrix>
void store(const Matrix &matrix, const Task &task, int buffer) {
  T *to = task.part<T>(buffer, matrix.size());
  for (Index row = 0; row < matrix.rows(); ++row)
    for (Index column = 0; column < matrix.cols(); ++column)
      *to++ = static_cast<T>(matrix.coeff(row, column));
}

} // namespace atenc::runtime::cpu::linalg
