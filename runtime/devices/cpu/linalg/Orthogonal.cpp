#include "runtime/base/MatrixOptions.h"
#include "runtime/devices/cpu/linalg/Linalg.h"
#include "runtime/devices/cpu/linalg/Matrix.h"

#include <Eigen/QR>
#include <Eigen/SVD>

namespace atenc::runtime::cpu {
namespace linalg {
namespace {

/// Eigen's reflectors are LAPACK's, but their scales are the conjugates.
template <typename T>
struct FactorQr {
  void operator()(const Task &task) {
    load<T>(matrix, task, 0, task.rows, task.columns);
    solver.compute(matrix);
    store<T>(solver.matrixQR(), task, 1);
    for (Index k = 0; k < task.diagonal(); ++k)
      task.part<T>(2, task.diagonal())[k] = static_cast<T>(conjugate(solver.hCoeffs()[k]));
  }

  WideMatrix<T> matrix;
  Eigen::HouseholderQR<WideMatrix<T>> solver;
};

/// Works along the rows of the result, where they lie.
template <typename T>
struct Reflect {
  void operator()(const Task &task) {
    View<T> reflectors = viewOf<T>(task, 0, task.rows, task.columns),
            result = viewOf<T>(task, 3, task.rows, task.sides);
    std::copy_n(task.part<T>(2, result.size()), result.size(), result.data());
    for (Index step = 0; step < task.reflectors && task.sides > 0; ++step) {
      Index k = task.option ? step : task.reflectors - 1 - step;
      T tau = task.part<T>(1, task.reflectors)[k];
      projections = result.row(k);
      for (Index row = k + 1; row < task.rows; ++row)
        projections += conjugate(reflectors(row, k)) * result.row(row);
      projections *= task.option ? conjugate(tau) : tau;
      result.row(k) -= projections;
      for (Index row = k + 1; row < task.rows; ++row)
        result.row(row) -= reflectors(row, k) * projections;
    }
  }

  Eigen::Matrix<T, 1, Eigen::Dynamic> projections;
};

template <typename T>
struct FactorSvd {
  void operator()(const Task &task) {
    bool isFull = task.option == library::FullVectors;
    task.info(4) = 0;
    if (task.diagonal() == 0) {
      store<T>(WideMatrix<T>::Identity(task.rows, isFull ? task.rows : 0), task, 1);
      store<T>(WideMatrix<T>::Identity(isFull ? task.columns : 0, task.columns), task, 3);
      return;
    }
    load<T>(matrix, task, 0, task.rows, task.columns);
    unsigned options = isFull        ? Eigen::ComputeFullU | Eigen::ComputeFullV
                       : task.option ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                     : 0;
    if (!matrix.allFinite() || solver.compute(matrix, options).info() != Eigen::Success) {
      task.info(4) = 1;
      return;
    }
    store<Real<T>>(solver.singularValues(), task, 2);
    if (task.option) {
      store<T>(solver.matrixU(), task, 1);
      store<T>(solver.matrixV().adjoint(), task, 3);
    }
  }

  WideMatrix<T> matrix;
  Eigen::BDCSVD<WideMatrix<T>> solver;
};

} // namespace
} // namespace linalg

KernelFunction findOrthogonalRoutine(std::string_view entry) {
  using namespace linalg;
  return formOf<FactorQr>(entry, "qr",
                          formOf<Reflect>(entry, "reflect", formOf<FactorSvd>(entry, "svd")));
}

} // namespace atenc::runtime::cpu
