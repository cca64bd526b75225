#include "dialects/aten/rules/Spectra.h"
#include "passes/formulas/MatrixRoutines.h"
#include "passes/formulas/NumericLimits.h"
#include "passes/formulas/Reduce.h"
#include "runtime/base/MatrixOptions.h"

#include "dialects/aten/ops/Spectra.formulas.inc"

namespace atenc::aten {

using MaybeString = const std::optional<std::string> &;

//===----------------------------------------------------------------------===//
// QR
//===----------------------------------------------------------------------===//

static std::array<Expr, 2> decomposeGeqrf(Expr self) {
  std::vector<Expr> results = callRoutine("qr", {self});
  return {results[0], results[1]};
}

static Expr decomposeOrmqr(Expr self, Expr tau, Expr other, bool left, bool isAdjoint) {
  if (!left)
    return adjoint(ormqr(self, tau, adjoint(other), /*left=*/true, !isAdjoint));
  return callRoutine("reflect", {self, tau, other}, isAdjoint)[0];
}

static Expr decomposeHouseholderProduct(Expr input, Expr tau) {
  Matrices a(input);
  return ormqr(input, tau, identityFor(a, a.rows, a.columns));
}

static std::array<Expr, 2> decomposeLinalgQr(Expr self, const std::string &mode) {
  Matrices a(self);
  auto [reflectors, tau] = geqrf(self);
  SymInt inner = mode == "complete" ? a.rows : a.diagonal();
  return {mode == "r" ? 0 : ormqr(reflectors, tau, identityFor(a, a.rows, inner)),
          triu(slice(reflectors, -2, 0, inner))};
}

//===----------------------------------------------------------------------===//
// Singular values
//===----------------------------------------------------------------------===//

static std::array<Expr, 3> decomposeSvdKernel(Expr a, bool fullMatrices, bool computeUv,
                                              MaybeString) {
  using enum runtime::library::SingularVectors;
  std::vector<Expr> results = callRoutine("svd", {a},
                                          !computeUv     ? NoVectors
                                          : fullMatrices ? FullVectors
                                                         : ThinVectors);
  checkInfo(results[3], "linalg.svd");
  return {computeUv ? results[0] : 0, results[1], computeUv ? results[2] : 0};
}

static std::array<Expr, 3> decomposeLinalgSvd(Expr a, bool fullMatrices, MaybeString) {
  return svdKernel(a, fullMatrices);
}

static Expr decomposeSingularValues(Expr a, MaybeString) {
  return svdKernel(a, /*full_matrices=*/false, /*compute_uv=*/false)[1];
}

static std::array<Expr, 3> decomposeSvd(Expr self, bool some, bool computeUv) {
  if (!computeUv)
    return {0, singularValues(self), 0};
  auto [u, values, vh] = linalgSvd(self, !some);
  return {u, values, adjoint(vh)};
}

static Expr decomposeNuclearNorm(Expr self, const Dims &dim, bool keepdim) {
  return namedMatrixNorm(self, "nuc", dim, keepdim);
}

/// Which of the singular values, or magnitudes of eigenvalues, of `a` count as nonzero.
static Expr exceedTolerances(Expr magnitudes, const Matrices &a, Expr atol, Expr rtol) {
  DType dtype = magnitudes.dtype();
  auto perMatrix = [&](Expr tolerance) { return unsqueeze(castTo(tolerance, dtype), -1); };
  atol = perMatrix(atol ? atol : 0);
  double epsilon = dtype == DType::F64 ? std::numeric_limits<double>::epsilon()
                                       : std::numeric_limits<float>::epsilon();
  rtol =
      rtol ? perMatrix(rtol) : where(atol > 0, 0, epsilon * castTo(max(a.rows, a.columns), dtype));
  return magnitudes > maximum(atol, rtol * maxOver(magnitudes, {magnitudes.rank() - 1}));
}

/// left @ diag(values) @ right
static Expr recombine(Expr left, Expr values, Expr right) {
  return matmul(left * unsqueeze(values, -2), right);
}

static Expr decomposeLinalgPinv(Expr self, Expr atol, Expr rtol, Expr rcond, bool hermitian) {
  auto reciprocals = [&](Expr values) {
    return where(exceedTolerances(abs(values), Matrices(self), atol, rcond ? rcond : rtol),
                 1 / values, 0);
  };
  if (hermitian) {
    auto [values, vectors] = linalgEigh(self);
    return recombine(vectors, reciprocals(values), adjoint(vectors));
  }
  auto [u, values, vh] = linalgSvd(self, /*full_matrices=*/false);
  return recombine(adjoint(vh), reciprocals(values), adjoint(u));
}

static Expr decomposePinverse(Expr self, double rcond) { return linalgPinv(self, {}, rcond); }

static Expr decomposeMatrixRank(Expr self, Expr atol, Expr rtol, Expr tol, bool hermitian) {
  Expr magnitudes = hermitian ? abs(linalgEigvalsh(self)) : singularValues(self);
  return sum(exceedTolerances(magnitudes, Matrices(self), tol ? tol : atol, tol ? 0 : rtol),
             Dims{-1});
}

/// The condition number of a singular matrix is infinite.
static Expr conditionIn(Expr self, llvm::function_ref<Expr(Expr)> norm) {
  if (self.numel() == 0)
    return 0;
  auto [inverse, info] = linalgInvEx(self);
  Expr isSingular = info > 0;
  return where(isSingular, infinity,
               norm(self) * norm(where(unsqueeze(unsqueeze(isSingular, -1), -1), 0, inverse)));
}

static Expr decomposeCondition(Expr self, const std::optional<Scalar> &p) {
  Scalar order = p.value_or(2);
  if (self.numel() == 0 || (!order.is(2) && !order.is(-2)))
    return conditionIn(self, [&](Expr each) { return matrixNorm(each, order); });
  Expr values = singularValues(self), largest = select(values, -1, 0),
       smallest = select(values, -1, -1);
  return order.is(2) ? largest / smallest : smallest / largest;
}

static Expr decomposeNamedCondition(Expr self, const std::string &p) {
  return conditionIn(self, [&](Expr each) { return namedMatrixNorm(each, p); });
}

static std::array<Expr, 4> decomposeLeastSquares(Expr self, Expr b, std::optional<double> rcond,
                                                 const std::string &driver) {
  Expr sides = holdsVectors(self, b) ? unsqueeze(b, -1) : b;
  auto [u, values, vh] = linalgSvd(self, /*full_matrices=*/false);
  Expr counts = exceedTolerances(values, Matrices(self), {},
                                 driver == "gels" ? 0
                                 : rcond          ? *rcond
                                                  : Expr());
  if (driver == "gels")
    checkInfo(castTo(~counts, DType::I32), "linalg.lstsq: solve");
  Expr solution = recombine(adjoint(vh), where(counts, 1 / values, 0), matmul(adjoint(u), sides));

  auto ifWanted = [](Expr value, std::size_t result) {
    return inferred().all[result].shape == Shape{0} ? 0 : value;
  };
  return {asResult(solution),
          ifWanted(sum(squaredMagnitude(matmul(self, solution) - sides), Dims{-2}), 1),
          ifWanted(sum(counts, Dims{-1}), 2), ifWanted(values, 3)};
}

static Expr hermitianPart(Expr matrices) { return (matrices + adjoint(matrices)) * 0.5; }

static std::array<Expr, 2> decomposePolarFactors(Expr a) {
  auto [u, values, vh] = linalgSvd(a, /*full_matrices=*/false);
  return {matmul(u, vh), hermitianPart(recombine(adjoint(vh), values, vh))};
}

//===----------------------------------------------------------------------===//
// Eigenvalues
//===----------------------------------------------------------------------===//

static std::array<Expr, 2> decomposeEighKernel(Expr self, const std::string &triangle,
                                               bool computeV) {
  std::vector<Expr> results =
      callRoutine("eigh", {isUpper(triangle) ? adjoint(self) : self}, computeV);
  checkInfo(results[2], "linalg.eigh");
  return {results[0], computeV ? results[1] : 0};
}

static std::array<Expr, 2> decomposeLinalgEigh(Expr self, const std::string &triangle) {
  return eighKernel(self, triangle);
}

static Expr decomposeLinalgEigvalsh(Expr self, const std::string &triangle) {
  return eighKernel(self, triangle, /*compute_v=*/false)[0];
}

static std::array<Expr, 2> eigenpairsOf(Expr self, bool withVectors) {
  std::vector<Expr> results = callRoutine("eig", {self}, withVectors);
  checkInfo(results[2], "linalg.eig");
  return {results[0], results[1]};
}

static std::array<Expr, 2> decomposeLinalgEig(Expr self) {
  return eigenpairsOf(self, /*withVectors=*/true);
}
static Expr decomposeLinalgEigvals(Expr self) {
  return eigenpairsOf(self, /*withVectors=*/false)[0];
}

static Expr decomposeMatrixSqrt(Expr self) {
  auto [values, vectors] = linalgEigh(self);
  return hermitianPart(recombine(vectors, sqrt(maximum(values, 0)), adjoint(vectors)));
}

static Expr decomposeMatrixExp(Expr self) { return callRoutine("exp", {widen(self)})[0]; }

} // namespace atenc::aten
