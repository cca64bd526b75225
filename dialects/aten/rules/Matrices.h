#pragma once

#include "dialects/aten/rules/Common.h"

/// What the families Solvers and Spectra share.
namespace atenc::aten {

/// The type of a batch of matrices to factorise, and the types that go with it.
struct Matrices {
  /// Refuses too few dimensions, and parts other than f32 and f64.
  explicit Matrices(const Meta &meta);
  explicit Matrices(const Expr &operand) : Matrices(operand.meta()) {}
  template <typename Operand>
  static Matrices square(const Operand &operand) {
    Matrices matrices(operand);
    require(eq(matrices.rows, matrices.columns), "expects square matrices, but they are ",
            matrices.rows, " by ", matrices.columns);
    return matrices;
  }

  SymInt diagonal() const { return min(rows, columns); }
  /// A tensor of shape `sizes` for each matrix, by default with the matrices' dtype.
  Meta each(const Shape &sizes, std::optional<DType> other = std::nullopt) const;
  Meta whole() const { return each({rows, columns}); }
  /// One real number for each element of the diagonal.
  Meta spectrum() const { return each({diagonal()}, realDType(dtype)); }
  Meta pivots() const { return each({diagonal()}, DType::I32); }
  /// LAPACK's status: 0, or where the factorisation failed, counting from 1.
  Meta info() const { return each({}, DType::I32); }
  /// What eager gives in place of a result that was not asked for.
  Meta nothing() const { return {{0}, dtype, device}; }

  Shape batch;
  SymInt rows, columns;
  DType dtype;
  std::string device;
};

/// The results of `prim_linalg`.
std::vector<Meta> routineResults(const std::vector<Expr> &operands, const std::string &routine,
                                 bool isComplex, std::int64_t option);

/// X in A X = B, or in X A = B, with the batches broadcast.
Meta solutionOf(const Expr &a, const Expr &b, bool left = true);
/// Whether `linalg_solve` takes `b` as a batch of vectors.
bool holdsVectors(const Expr &a, const Expr &b);
/// `solutionOf`, where `b` may hold vectors.
Meta solutionOrVectorsOf(const Expr &a, const Expr &b, bool left);
void expectPivots(const Expr &factors, const Expr &pivots, DTypes dtypes = DTypes::Index);
/// `tau` scales the Householder reflectors in the columns of `reflectors`.
void expectReflectors(const Expr &reflectors, const Expr &tau);

/// U, S and Vh.
std::vector<Meta> singularFactorsOf(const Matrices &a, bool full);

} // namespace atenc::aten
