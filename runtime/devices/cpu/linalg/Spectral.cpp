#include "runtime/devices/cpu/linalg/Linalg.h"
#include "runtime/devices/cpu/linalg/Matrix.h"

#include <Eigen/Eigenvalues>

namespace atenc::runtime::cpu {
namespace linalg {
namespace {

template <typename T>
struct HermitianEigenpairs {
  void operator()(const Task &task) {
    task.info(3) = 0;
    if (task.rows == 0)
      return;
    load<T>(matrix, task, 0, task.rows, task.rows);
    for (Index k = 0; k < task.rows; ++k)
      matrix(k, k) = std::real(matrix(k, k));
    task.info(3) =
        solver.compute(matrix, task.option ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly)
            .info() != Eigen::Success;
    store<Real<T>>(solver.eigenvalues(), task, 1);
    if (task.option)
      store<T>(solver.eigenvectors(), task, 2);
  }

  WideMatrix<T> matrix;
  Eigen::SelfAdjointEigenSolver<WideMatrix<T>> solver;
};

template <typename T>
struct Eigenpairs {
  void operator()(const Task &task) {
    using Complex = std::complex<Real<T>>;
    task.info(3) = 0;
    if (task.rows == 0)
      return;
    load<T>(matrix, task, 0, task.rows, task.rows);
    if (!matrix.allFinite() || solver.compute(matrix, task.option != 0).info() != Eigen::Success) {
      task.info(3) = 1;
      return;
    }
    store<Complex>(solver.eigenvalues(), task, 1);
    if (!task.option)
      return;
    // As in LAPACK, each vector's largest element is real.
    vectors = solver.eigenvectors();
    for (auto vector : vectors.colwise()) {
      Index largest = 0;
      vector.cwiseAbs2().maxCoeff(&largest);
      vector *= std::abs(vector[largest]) / vector[largest];
      vector[largest].imag(0);
    }
    store<Complex>(vectors, task, 2);
  }

  WideMatrix<T> matrix;
  Eigen::MatrixXcd vectors;
  std::conditional_t<isComplex<T>, Eigen::ComplexEigenSolver<Eigen::MatrixXcd>,
                     Eigen::EigenSolver<Eigen::MatrixXd>>
      solver;
};

template <typename Matrix>
[[gnu::noinline]] void multiply(Matrix &result, const Matrix &lhs, const Matrix &rhs) {
  result.noalias() = lhs * rhs;
}

/// Scaling and squaring, around a Taylor series that is summed four terms at a time.
template <typename T>
struct Exponential {
  void operator()(const Task &task) {
    // For a norm of at most 1, the terms left out are below the rounding error.
    constexpr int block = 4, blocks = sizeof(Real<T>) == sizeof(float) ? 3 : 5;
    if (task.rows == 0)
      return;
    load<T>(powers[1], task, 0, task.rows, task.rows);
    if (!powers[1].allFinite()) {
      std::fill_n(task.part<T>(1, powers[1].size()), powers[1].size(),
                  std::numeric_limits<Real<T>>::quiet_NaN());
      return;
    }
    int squarings = 0;
    std::frexp(powers[1].cwiseAbs().colwise().sum().maxCoeff(), &squarings);
    squarings = std::max(squarings, 0);
    powers[0].setIdentity(task.rows, task.rows);
    powers[1] *= std::ldexp(1.0, -squarings);
    for (int power = 2; power <= block; ++power)
      multiply(powers[power], powers[power - 1], powers[1]);

    double coefficient = 1 / std::tgamma((blocks * block) + 1);
    sum = powers[block] * coefficient;
    for (int term = (blocks * block) - 1; term >= 0; --term) {
      coefficient *= term + 1;
      sum += powers[term % block] * coefficient;
      if (term % block == 0 && term > 0)
        multiplySumBy(powers[block]);
    }
    for (; squarings > 0; --squarings)
      multiplySumBy(sum);
    store<T>(sum, task, 1);
  }

  void multiplySumBy(const WideMatrix<T> &factor) {
    multiply(product, sum, factor);
    sum.swap(product);
  }

  std::array<WideMatrix<T>, 5> powers;
  WideMatrix<T> sum, product;
};

} // namespace
} // namespace linalg

KernelFunction findSpectralRoutine(std::string_view entry) {
  using namespace linalg;
  return formOf<HermitianEigenpairs>(
      entry, "eigh", formOf<Eigenpairs>(entry, "eig", formOf<Exponential>(entry, "exp")));
}

} // namespace atenc::runtime::cpu
