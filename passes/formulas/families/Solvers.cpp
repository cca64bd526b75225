#include "dialects/aten/rules/Solvers.h"
#include "passes/formulas/MatrixRoutines.h"
#include "passes/formulas/NumericLimits.h"
#include "runtime/base/MatrixOptions.h"

#include "dialects/aten/ops/Solvers.formulas.inc"

namespace atenc::aten {

using runtime::library::UnitDiagonal;
using runtime::library::UpperTriangle;

/// What eager says when `api` fails, with `{value}` for its `info`.
static std::string failureOf(llvm::StringRef api) {
  if (api.contains("inv"))
    return "The diagonal element {value} is zero, the inversion could not be completed because the "
           "input matrix is singular.";
  if (api.contains("solve"))
    return "The solver failed because the input matrix is singular.";
  if (api.contains("cholesky"))
    return "The factorization could not be completed because the input is not positive-definite "
           "(the leading minor of order {value} is not positive-definite).";
  if (api.contains("factor"))
    return "The diagonal element {value} of the factors is zero, so the input matrix is singular.";
  return "The algorithm failed to converge because the input matrix is ill-conditioned or "
         "contained non-finite values.";
}

/// A gather reports the index that is out of range, and only 0 is in range here.
static void decomposeCheckInfo(Expr info, const std::string &apiName, bool) {
  llvm::StringRef api = apiName;
  api.consume_front("torch.");
  primGather(primIota(1, info.device().str()), {info}, {}, {}, api.str() + ": " + failureOf(api));
}

//===----------------------------------------------------------------------===//
// LU
//===----------------------------------------------------------------------===//

static std::array<Expr, 3> factorize(Expr matrices, const char *checkedAs) {
  std::vector<Expr> results = callRoutine("lu", {matrices});
  if (checkedAs)
    checkInfo(results[2], checkedAs);
  return {results[0], results[1], results[2]};
}

static std::array<Expr, 3> decomposeLuFactorEx(Expr a, bool, bool checkErrors) {
  return factorize(a, checkErrors ? "linalg.lu_factor" : nullptr);
}

static std::array<Expr, 3> decomposeLuWithInfo(Expr a, bool pivot, bool checkErrors) {
  return luFactorEx(a, pivot, checkErrors);
}

static std::array<Expr, 2> decomposeLuFactor(Expr a, bool) {
  auto [factors, pivots, info] = factorize(a, "linalg.lu_factor");
  return {factors, pivots};
}

/// The row of A that each row of L U is, or with `isReversed` the opposite.
static Expr rowOrder(Expr pivots, const SymInt &rows, bool isReversed) {
  pivots = primCheck(pivots, (pivots >= 1) & (pivots <= rows),
                     "expects pivots from 1 to the number of rows");
  Expr order = broadcastTo(castTo(iota(rows), DType::I32), withSize(pivots.shape(), -1, rows));
  return callRoutine("permutation", {castTo(pivots, DType::I32), order}, isReversed)[0];
}

static std::array<Expr, 3> decomposeLuUnpack(Expr data, Expr pivots, bool unpackData,
                                             bool unpackPivots) {
  Matrices a(data);
  Expr permutation =
      unpackPivots ? eq(iota(a.rows, 0, 2), unsqueeze(rowOrder(pivots, a.rows, false), -2)) : 0;
  if (!unpackData)
    return {permutation, 0, 0};
  return {permutation,
          tril(slice(data, -1, 0, a.diagonal()), -1) + identityFor(a, a.rows, a.diagonal()),
          triu(slice(data, -2, 0, a.diagonal()))};
}

static std::array<Expr, 3> decomposeLinalgLu(Expr a, bool) {
  auto [factors, pivots, info] = luFactorEx(a);
  return luUnpack(factors, pivots);
}

static Expr decomposeLinalgLuSolve(Expr lu, Expr pivots, Expr b, bool left, bool isAdjoint) {
  if (!left)
    return adjoint(linalgLuSolve(lu, pivots, adjoint(b), /*left=*/true, !isAdjoint));
  Expr order = unsqueeze(rowOrder(pivots, lu.size(-1), isAdjoint), -1);
  auto reorder = [&](Expr rows) {
    std::vector<Expr> indices = indicesOf(inferred().shape);
    indices.end()[-2] = order;
    return primGather(broadcastTo(rows, inferred().shape), indices);
  };
  auto solveBoth = [&](Expr factors, Expr sides) {
    sides = solveTriangular(factors, sides, /*upper=*/false, /*left=*/true,
                            /*unitriangular=*/!isAdjoint);
    return solveTriangular(factors, sides, /*upper=*/true, /*left=*/true,
                           /*unitriangular=*/isAdjoint);
  };
  return isAdjoint ? reorder(solveBoth(adjoint(lu), b)) : solveBoth(lu, reorder(b));
}

static Expr decomposeLuSolve(Expr self, Expr data, Expr pivots) {
  return linalgLuSolve(data, pivots, self);
}

static std::array<Expr, 4> decomposeSolveWithFactors(Expr a, Expr b, bool left, bool checkErrors) {
  auto [factors, pivots, info] = factorize(a, checkErrors ? "linalg.solve" : nullptr);
  return {asResult(linalgLuSolve(factors, pivots, holdsVectors(a, b) ? unsqueeze(b, -1) : b, left)),
          factors, pivots, info};
}

static std::array<Expr, 2> decomposeLinalgSolveEx(Expr a, Expr b, bool left, bool checkErrors) {
  std::array<Expr, 4> results = solveWithFactors(a, b, left, checkErrors);
  return {results.front(), results.back()};
}

static Expr decomposeLinalgSolve(Expr a, Expr b, bool left) {
  return solveWithFactors(a, b, left, /*check_errors=*/true)[0];
}

static std::array<Expr, 2> decomposeLinalgInvEx(Expr self, bool checkErrors) {
  Matrices a(self);
  auto [factors, pivots, info] = factorize(self, checkErrors ? "linalg.inv" : nullptr);
  return {linalgLuSolve(factors, pivots, identityFor(a, a.rows, a.rows)), info};
}

static Expr decomposeLinalgInv(Expr self) { return linalgInvEx(self, /*check_errors=*/true)[0]; }

/// By squaring.
static Expr decomposeMatrixPower(Expr self, std::int64_t n) {
  Expr square = n < 0 ? linalgInv(self) : self, power;
  for (std::uint64_t bits = llvm::AbsoluteValue(n); bits;
       bits /= 2, square = matmul(square, square))
    if (bits % 2)
      power = power ? matmul(power, square) : square;
  return power ? power : eq(iota(self.size(-1), 0, 2), iota(self.size(-1)));
}

/// U's diagonal, negated for each swap of rows. Its product is the determinant.
static Expr signedDiagonal(Expr factors, Expr pivots) {
  Expr elements = diagonal(factors, 0, -2, -1);
  return where(eq(pivots, iota(pivots.size(-1)) + 1), elements, -elements);
}

static std::array<Expr, 3> decomposeDetWithFactors(Expr self) {
  auto [factors, pivots, info] = luFactorEx(self);
  return {prod(signedDiagonal(factors, pivots), -1), factors, pivots};
}

static std::array<Expr, 4> decomposeSlogdetWithFactors(Expr self) {
  auto [factors, pivots, info] = luFactorEx(self);
  Expr elements = signedDiagonal(factors, pivots);
  return {prod(sign(elements), -1), sum(log(abs(elements)), Dims{-1}), factors, pivots};
}

static Expr decomposeLinalgDet(Expr self) { return detWithFactors(self)[0]; }

static std::array<Expr, 2> decomposeLinalgSlogdet(Expr self) {
  std::array<Expr, 4> results = slogdetWithFactors(self);
  return {results[0], results[1]};
}

static Expr decomposeLogdet(Expr self) {
  auto [direction, logarithm] = linalgSlogdet(self);
  return isComplex(self.dtype()) ? log(direction) + logarithm
                                 : where(direction < 0, notANumber, logarithm);
}

static Expr decomposeTensorInverse(Expr self, std::int64_t ind) {
  SymInt rows = numel(Shape(self.shape().begin(), self.shape().begin() + ind));
  return asResult(linalgInv(reshapeTo(self, {rows, rows})));
}

static Expr decomposeTensorSolve(Expr self, Expr other, const std::optional<Dims> &dims) {
  SymInt rows = other.numel();
  return asResult(linalgSolve(reshapeTo(permute(self, withDimsLast(self, dims)), {rows, rows}),
                              reshapeTo(other, {rows})));
}

//===----------------------------------------------------------------------===//
// Triangular and symmetric matrices
//===----------------------------------------------------------------------===//

static Expr decomposeSolveTriangular(Expr self, Expr b, bool upper, bool left, bool unitriangular) {
  if (!left)
    return matrixTranspose(solveTriangular(matrixTranspose(self), matrixTranspose(b), !upper,
                                           /*left=*/true, unitriangular));
  Shape batch = Matrices(inferred()).batch;
  return callRoutine("triangular", {inBatch(self, batch), inBatch(b, batch)},
                     (upper ? UpperTriangle : 0) | (unitriangular ? UnitDiagonal : 0))[0];
}

static std::array<Expr, 2> decomposeTriangularSolve(Expr self, Expr a, bool upper, bool transpose,
                                                    bool unitriangular) {
  return {solveTriangular(transpose ? matrixTranspose(a) : a, self, upper != transpose,
                          /*left=*/true, unitriangular),
          a};
}

static std::array<Expr, 2> decomposeCholeskyEx(Expr self, bool upper, bool checkErrors) {
  std::vector<Expr> results = callRoutine("cholesky", {upper ? adjoint(self) : self});
  if (checkErrors)
    checkInfo(results[1], "linalg.cholesky");
  return {upper ? adjoint(results[0]) : results[0], results[1]};
}

static Expr decomposeCholesky(Expr self, bool upper) {
  return choleskyEx(self, upper, /*check_errors=*/true)[0];
}

static Expr decomposeCholeskySolve(Expr self, Expr factor, bool upper) {
  Expr halfway = solveTriangular(upper ? adjoint(factor) : factor, self, /*upper=*/false);
  return solveTriangular(upper ? factor : adjoint(factor), halfway, /*upper=*/true);
}

static Expr decomposeCholeskyInverse(Expr self, bool upper) {
  Matrices a(self);
  checkInfo(where(eq(diagonal(self, 0, -2, -1), 0), iota(a.rows) + 1, 0),
            "linalg.cholesky_inverse");
  return choleskySolve(identityFor(a, a.rows, a.rows), self, upper);
}

static std::array<Expr, 3> decomposeLdlFactorEx(Expr self, bool hermitian, bool checkErrors) {
  std::vector<Expr> results = callRoutine("ldl", {self}, hermitian);
  if (checkErrors)
    checkInfo(results[2], "linalg.ldl_factor");
  return {results[0], results[1], results[2]};
}

static std::array<Expr, 2> decomposeLdlFactor(Expr self, bool hermitian) {
  auto [factors, pivots, info] = ldlFactorEx(self, hermitian, /*check_errors=*/true);
  return {factors, pivots};
}

static Expr decomposeLdlSolve(Expr factors, Expr pivots, Expr b, bool hermitian) {
  Shape batch = Matrices(inferred()).batch;
  pivots = primCheck(pivots, ne(pivots, 0) & (abs(pivots) <= factors.size(-1)),
                     "expects pivots that name rows");
  return callRoutine(
      "ldl_solve",
      {inBatch(factors, batch), inBatch(castTo(pivots, DType::I32), batch, 1), inBatch(b, batch)},
      hermitian)[0];
}

} // namespace atenc::aten
